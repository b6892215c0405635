"""Operations that are validated once and run many times, in the style of Arm NN."""
