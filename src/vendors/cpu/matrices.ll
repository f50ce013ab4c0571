;;; Matrix cores. `matrices.rs` turns each of the vendors' instructions into a call of one of these.

; Reads the number at `index`, of a `Number` kind.
define double @cpu.matrix.read(ptr %base, i32 %index, i32 %kind) {
  switch i32 %kind, label %half [ i32 1, label %single
                                  i32 2, label %tf32
                                  i32 3, label %double
                                  i32 4, label %signed
                                  i32 5, label %unsigned
                                  i32 6, label %word ]
half:
  %half.at = getelementptr half, ptr %base, i32 %index
  %half.read = load half, ptr %half.at
  %half.wide = fpext half %half.read to double
  ret double %half.wide
single:
  %single.at = getelementptr float, ptr %base, i32 %index
  %single.read = load float, ptr %single.at
  %single.wide = fpext float %single.read to double
  ret double %single.wide
tf32:
  %tf32.at = getelementptr i32, ptr %base, i32 %index
  %tf32.read = load i32, ptr %tf32.at
  %tf32.kept = and i32 %tf32.read, -8192
  %tf32.float = bitcast i32 %tf32.kept to float
  %tf32.wide = fpext float %tf32.float to double
  ret double %tf32.wide
double:
  %double.at = getelementptr double, ptr %base, i32 %index
  %double.read = load double, ptr %double.at
  ret double %double.read
signed:
  %signed.at = getelementptr i8, ptr %base, i32 %index
  %signed.read = load i8, ptr %signed.at
  %signed.wide = sitofp i8 %signed.read to double
  ret double %signed.wide
unsigned:
  %unsigned.at = getelementptr i8, ptr %base, i32 %index
  %unsigned.read = load i8, ptr %unsigned.at
  %unsigned.wide = uitofp i8 %unsigned.read to double
  ret double %unsigned.wide
word:
  %word.at = getelementptr i32, ptr %base, i32 %index
  %word.read = load i32, ptr %word.at
  %word.wide = sitofp i32 %word.read to double
  ret double %word.wide
}

; Writes a sum, which is of one of the kinds f16, f32, f64 and i32.
define void @cpu.matrix.write(ptr %base, i32 %index, i32 %kind, double %value) {
  switch i32 %kind, label %half [ i32 1, label %single
                                  i32 3, label %double
                                  i32 6, label %word ]
half:
  %half.at = getelementptr half, ptr %base, i32 %index
  %half.near = fptrunc double %value to half
  store half %half.near, ptr %half.at
  ret void
single:
  %single.at = getelementptr float, ptr %base, i32 %index
  %single.near = fptrunc double %value to float
  store float %single.near, ptr %single.at
  ret void
double:
  %double.at = getelementptr double, ptr %base, i32 %index
  store double %value, ptr %double.at
  ret void
word:
  %word.at = getelementptr i32, ptr %base, i32 %index
  %word.whole = fptosi double %value to i64
  %word.wrapped = trunc i64 %word.whole to i32
  store i32 %word.wrapped, ptr %word.at
  ret void
}

; The factor's element in row or column `outer`, at `step` along the sum. Each lane holds `share` elements of it. On AMD
; lane `outer + 16 * n` has the nth run of them, and on NVIDIA the lanes have the rows of A, or the columns of B, in
; order.
define double @cpu.matrix.factor(ptr %records, i32 %offset, i32 %kind, i32 %share, i32 %depth, i1 %isAmd, i32 %outer,
                                 i32 %step) {
  %start = mul i32 %outer, %depth
  %linear = add i32 %start, %step
  %number = select i1 %isAmd, i32 %step, i32 %linear
  %run = udiv i32 %number, %share
  %index = urem i32 %number, %share
  %group = mul i32 %run, 16
  %amd = add i32 %group, %outer
  %lane = select i1 %isAmd, i32 %amd, i32 %run
  %address = call i64 @cpu.value(ptr %records, i32 %lane, i64 0)
  %record = inttoptr i64 %address to ptr
  %base = getelementptr i8, ptr %record, i32 %offset
  %result = call double @cpu.matrix.read(ptr %base, i32 %index, i32 %kind)
  ret double %result
}

; A record has the lane's parts of A, B and C at 0, 64 and 128, and gets its part of the result at 192.
define void @cpu.matrix.product(ptr %record, i32 %rows, i32 %columns, i32 %depth, i1 %isAmd, i32 %factorKind,
                                i32 %addendKind, i32 %resultKind) {
start:
  %address = ptrtoint ptr %record to i64
  %records = call ptr @cpu.exchange(i64 %address)
  %lane = call i32 @cpu.lane()
  %width = load i32, ptr @cpu.width
  %a.size = mul i32 %rows, %depth
  %a.share = udiv i32 %a.size, %width
  %b.size = mul i32 %columns, %depth
  %b.share = udiv i32 %b.size, %width
  %c.size = mul i32 %rows, %columns
  %c.share = udiv i32 %c.size, %width
  %c = getelementptr i8, ptr %record, i32 128
  %d = getelementptr i8, ptr %record, i32 192
  br label %element
element:
  %index = phi i32 [ 0, %start ], [ %index.next, %done ]
  ; NVIDIA's lanes have the rows in order.
  %first = mul i32 %lane, %c.share
  %linear = add i32 %first, %index
  %nvidia.row = udiv i32 %linear, %columns
  %nvidia.column = urem i32 %linear, %columns
  ; AMD's have four elements of a column: side by side, or for f64 four rows apart.
  %group = udiv i32 %lane, 16
  %amd.column = urem i32 %lane, 16
  %isDouble = icmp eq i32 %resultKind, 3
  %major = select i1 %isDouble, i32 %index, i32 %group
  %minor = select i1 %isDouble, i32 %group, i32 %index
  %major.rows = mul i32 %major, 4
  %amd.row = add i32 %major.rows, %minor
  %row = select i1 %isAmd, i32 %amd.row, i32 %nvidia.row
  %column = select i1 %isAmd, i32 %amd.column, i32 %nvidia.column
  %addend = call double @cpu.matrix.read(ptr %c, i32 %index, i32 %addendKind)
  br label %term
term:
  %step = phi i32 [ 0, %element ], [ %step.next, %term ]
  %sum = phi double [ %addend, %element ], [ %sum.next, %term ]
  %left = call double @cpu.matrix.factor(ptr %records, i32 0, i32 %factorKind, i32 %a.share, i32 %depth, i1 %isAmd,
                                         i32 %row, i32 %step)
  %right = call double @cpu.matrix.factor(ptr %records, i32 64, i32 %factorKind, i32 %b.share, i32 %depth, i1 %isAmd,
                                          i32 %column, i32 %step)
  %sum.next = call double @llvm.fma.f64(double %left, double %right, double %sum)
  %step.next = add i32 %step, 1
  %more.terms = icmp ult i32 %step.next, %depth
  br i1 %more.terms, label %term, label %done
done:
  call void @cpu.matrix.write(ptr %d, i32 %index, i32 %resultKind, double %sum.next)
  %index.next = add i32 %index, 1
  %more.elements = icmp ult i32 %index.next, %c.share
  br i1 %more.elements, label %element, label %end
end:
  ; No lane may change its record while another reads it.
  call ptr @cpu.exchange(i64 0)
  ret void
}

; Moves a lane's `count` elements of `bytes` each between its record and a matrix in memory. The lanes have the matrix's
; lines, of `length` elements, in order; a lane that has room for more than its `share` holds that again. Neighbours in
; a line are `near` elements apart in memory, and lines `far`.
define void @cpu.matrix.move(ptr %record, ptr %memory, i1 %stores, i32 %bytes, i32 %count, i32 %share, i32 %length,
                             i32 %near, i32 %far) {
start:
  call ptr @cpu.exchange(i64 0)
  %lane = call i32 @cpu.lane()
  %first = mul i32 %lane, %share
  %size = zext i32 %bytes to i64
  %near.wide = zext i32 %near to i64
  %far.wide = zext i32 %far to i64
  br label %element
element:
  %index = phi i32 [ 0, %start ], [ %index.next, %element ]
  %own = urem i32 %index, %share
  %linear = add i32 %first, %own
  %line = udiv i32 %linear, %length
  %within = urem i32 %linear, %length
  %line.wide = zext i32 %line to i64
  %within.wide = zext i32 %within to i64
  %line.start = mul i64 %line.wide, %far.wide
  %along = mul i64 %within.wide, %near.wide
  %position = add i64 %line.start, %along
  %memory.offset = mul i64 %position, %size
  %in.memory = getelementptr i8, ptr %memory, i64 %memory.offset
  %record.offset = mul i32 %index, %bytes
  %in.record = getelementptr i8, ptr %record, i32 %record.offset
  %to = select i1 %stores, ptr %in.memory, ptr %in.record
  %from = select i1 %stores, ptr %in.record, ptr %in.memory
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  %index.next = add i32 %index, 1
  %more = icmp ult i32 %index.next, %count
  br i1 %more, label %element, label %end
end:
  call ptr @cpu.exchange(i64 0)
  ret void
}
