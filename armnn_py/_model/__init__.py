"""What work is: element types, operations, requests and their faults."""
