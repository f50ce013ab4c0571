func.func private @smoothstep(f32) -> f32

func.func @main() {
  %one = arith.constant 1 : index
  %x = arith.constant 0.25 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    %y = func.call @smoothstep(%x) : (f32) -> f32
    gpu.printf "%g\n", %y : f32
    gpu.terminator
  }
  return
}
