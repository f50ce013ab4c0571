// The routines that LLVM calls to round to bf16. Only GCC 13 and later have them in their support library.

llvm.func weak hidden @__truncsfbf2(%number: f32) -> bf16 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %sixteen = llvm.mlir.constant(16 : i32) : i32
  %below_half = llvm.mlir.constant(0x7fff : i32) : i32
  %quiet = llvm.mlir.constant(0x400000 : i32) : i32
  %bits = llvm.bitcast %number : f32 to i32
  // A tie goes up only if the last bit that is kept is set.
  %upper = llvm.lshr %bits, %sixteen : i32
  %is_odd = llvm.and %upper, %one : i32
  %bias = llvm.add %below_half, %is_odd : i32
  %rounded = llvm.add %bits, %bias : i32
  %nan = llvm.or %bits, %quiet : i32
  %is_nan = llvm.fcmp "uno" %number, %number : f32
  %chosen = llvm.select %is_nan, %nan, %rounded : i1, i32
  %kept = llvm.lshr %chosen, %sixteen : i32
  %half = llvm.trunc %kept : i32 to i16
  %result = llvm.bitcast %half : i16 to bf16
  llvm.return %result : bf16
}

// Cutting to f32 with the last bit set if anything is lost leaves the second rounding all that it needs.
llvm.func weak hidden @__truncdfbf2(%number: f64) -> bf16 {
  %nearest = llvm.fptrunc %number : f64 to f32
  %back = llvm.fpext %nearest : f32 to f64
  %size = llvm.intr.fabs(%number) : (f64) -> f64
  %nearest_size = llvm.intr.fabs(%back) : (f64) -> f64
  %overshoots = llvm.fcmp "ogt" %nearest_size, %size : f64
  %is_inexact = llvm.fcmp "one" %back, %number : f64
  %step = llvm.zext %overshoots : i1 to i32
  %sticky = llvm.zext %is_inexact : i1 to i32
  %bits = llvm.bitcast %nearest : f32 to i32
  %cut = llvm.sub %bits, %step : i32
  %odd = llvm.or %cut, %sticky : i32
  %single = llvm.bitcast %odd : i32 to f32
  %result = llvm.call @__truncsfbf2(%single) : (f32) -> bf16
  llvm.return %result : bf16
}
