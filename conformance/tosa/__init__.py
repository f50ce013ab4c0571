"""Each operation of TOSA on edge values, against numpy written from the specification."""
