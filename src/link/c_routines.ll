; The C functions that Rust's `core` assumes, for when no input defines them in bitcode.

define i32 @memcmp(ptr %left, ptr %right, i64 %size) {
start:
  br label %test
test:
  %n = phi i64 [ 0, %start ], [ %next, %compare ]
  %hasMore = icmp ult i64 %n, %size
  br i1 %hasMore, label %compare, label %done
compare:
  %leftAt = getelementptr i8, ptr %left, i64 %n
  %rightAt = getelementptr i8, ptr %right, i64 %n
  %leftByte = load i8, ptr %leftAt
  %rightByte = load i8, ptr %rightAt
  %order = call i32 @llvm.ucmp.i32.i8(i8 %leftByte, i8 %rightByte)
  %next = add i64 %n, 1
  %isSame = icmp eq i32 %order, 0
  br i1 %isSame, label %test, label %done
done:
  %result = phi i32 [ 0, %test ], [ %order, %compare ]
  ret i32 %result
}

define i32 @bcmp(ptr %left, ptr %right, i64 %size) {
  %result = call i32 @memcmp(ptr %left, ptr %right, i64 %size)
  ret i32 %result
}

define i64 @strlen(ptr %text) {
start:
  br label %test
test:
  %n = phi i64 [ 0, %start ], [ %next, %test ]
  %at = getelementptr i8, ptr %text, i64 %n
  %byte = load i8, ptr %at
  %next = add i64 %n, 1
  %isEnd = icmp eq i8 %byte, 0
  br i1 %isEnd, label %done, label %test
done:
  ret i64 %n
}

; The back ends expand these intrinsics into loops.

define ptr @memcpy(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret ptr %to
}

define ptr @memmove(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret ptr %to
}

define ptr @memset(ptr %to, i32 %value, i64 %size) {
  %byte = trunc i32 %value to i8
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %size, i1 false)
  ret ptr %to
}
