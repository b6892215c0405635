"""Runs layers on Arm NN's CpuRef, under the system's Python: pickled cases in, results out.

A case is (layer, input, output, (dtype, bytes)); a tensor is (type, shape, scale, offset).
A result is the output's bytes. Layers with an axis take axis 1, and the softmaxes a beta of 0.75.
"""

import pickle
import sys

import numpy as np
import pyarmnn as arm

runtime = arm.IRuntime(arm.CreationOptions())


def tensor_info(name, shape, scale, offset):
    return arm.TensorInfo(arm.TensorShape(shape), getattr(arm, f"DataType_{name}"), scale, offset)


def add_layer(network, name):
    if name in ("Quantize", "Dequantize"):
        return getattr(network, f"Add{name}Layer")()
    if name == "ArgMax":
        descriptor = arm.ArgMinMaxDescriptor()
        descriptor.m_Function, descriptor.m_Axis = arm.ArgMinMaxFunction_Max, 1
        return network.AddArgMinMaxLayer(descriptor)
    if name in ("Softmax", "LogSoftmax"):
        descriptor = arm.SoftmaxDescriptor()
        descriptor.m_Beta, descriptor.m_Axis = 0.75, 1
        return getattr(network, f"Add{name}Layer")(descriptor)
    descriptor = arm.ElementwiseUnaryDescriptor(getattr(arm, f"UnaryOperation_{name}"))
    return network.AddElementwiseUnaryLayer(descriptor)


def run(name, source, result, data):
    network = arm.INetwork()
    first, layer, last = (
        network.AddInputLayer(0),
        add_layer(network, name),
        network.AddOutputLayer(0),
    )
    for before, after, tensor in ((first, layer, source), (layer, last, result)):
        before.GetOutputSlot(0).Connect(after.GetInputSlot(0))
        before.GetOutputSlot(0).SetTensorInfo(tensor_info(*tensor))
    optimized, _ = arm.Optimize(
        network, [arm.BackendId("CpuRef")], runtime.GetDeviceSpec(), arm.OptimizerOptions()
    )
    handle, _ = runtime.LoadNetwork(optimized)
    inputs = arm.make_input_tensors([(0, tensor_info(*source))], [np.frombuffer(data[1], data[0])])
    outputs = arm.make_output_tensors([(0, tensor_info(*result))])
    runtime.EnqueueWorkload(handle, inputs, outputs)
    return outputs[0][1].get_memory_area().tobytes()


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as results:  # Arm NN prints to stdout
        pickle.dump([run(*case) for case in pickle.load(sys.stdin.buffer)], results)
