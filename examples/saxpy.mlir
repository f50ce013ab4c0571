// y = tanh(a * x + y), on the GPU. Try:
//   gpu-opt examples/saxpy.mlir --target=gfx942,sm_90a --report -o saxpy.out.mlir

func.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %threads = arith.constant 256 : index
  %n = memref.dim %x, %zero : memref<?xf32>
  %blocks = arith.ceildivui %n, %threads : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %i = gpu.global_id x
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %xi = memref.load %x[%i] : memref<?xf32>
      %yi = memref.load %y[%i] : memref<?xf32>
      %sum = math.fma %a, %xi, %yi : f32
      %result = math.tanh %sum : f32
      memref.store %result, %y[%i] : memref<?xf32>
    }
    gpu.terminator
  }
  return
}
