"""Random kernels that are free of undefined behaviour, with an evaluator that shares no code with the compiler."""
