"""Random programs on tensors, judged by numpy."""
