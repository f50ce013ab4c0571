; The intrinsics of NVVM and ROCDL for the CPU device. `llvm.NAME` becomes `cpu.NAME`.
; The structures and the requests are those of the runtime's `cpu/abi.rs`.

; The runtime's function, the sizes, the thread's ID, the block's ID, the lane, the subgroup, the site.
%Thread = type { ptr, ptr, [3 x i32], [3 x i32], i32, i32, i32 }
; The grid, the block; dynamic shared memory is at byte 120.
%Sizes = type { [3 x i32], [3 x i16] }
; The lanes that met, and the value that each gave.
%Snapshot = type { i64, [64 x i64] }

@cpu.current = thread_local global ptr null
@cpu.width = external constant i32
@cpu.permute.width = external constant i32

;;; The thread and the runtime

define void @cpu.enter(ptr %thread) {
  store ptr %thread, ptr @cpu.current
  ret void
}

define i64 @cpu.request(i32 %request, i64 %a, i64 %b, i64 %c, i64 %d) {
  %thread = load ptr, ptr @cpu.current
  %serve = load ptr, ptr %thread
  %answer = call i64 %serve(ptr %thread, i32 %request, i64 %a, i64 %b, i64 %c, i64 %d)
  ; Other threads of the block may have run meanwhile.
  store ptr %thread, ptr @cpu.current
  ret i64 %answer
}

define void @cpu.at(i32 %site) {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 6
  store i32 %site, ptr %field
  ret void
}

define i32 @cpu.thread.id(i32 %axis) {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 2, i32 %axis
  %id = load i32, ptr %field
  ret i32 %id
}

define i32 @cpu.block.id(i32 %axis) {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 3, i32 %axis
  %id = load i32, ptr %field
  ret i32 %id
}

define i32 @cpu.lane() {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 4
  %lane = load i32, ptr %field
  ret i32 %lane
}

define ptr @cpu.sizes() {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 1
  %sizes = load ptr, ptr %field
  ret ptr %sizes
}

define i32 @cpu.grid.size(i32 %axis) {
  %sizes = call ptr @cpu.sizes()
  %field = getelementptr %Sizes, ptr %sizes, i32 0, i32 0, i32 %axis
  %size = load i32, ptr %field
  ret i32 %size
}

define i32 @cpu.block.size(i32 %axis) {
  %sizes = call ptr @cpu.sizes()
  %field = getelementptr %Sizes, ptr %sizes, i32 0, i32 1, i32 %axis
  %short = load i16, ptr %field
  %size = zext i16 %short to i32
  ret i32 %size
}

define void @cpu.barrier() {
  call i64 @cpu.request(i32 1, i64 0, i64 0, i64 0, i64 0)
  ret void
}

define void @cpu.trap() {
  call i64 @cpu.request(i32 3, i64 0, i64 0, i64 0, i64 0)
  unreachable
}

;;; Subgroups

; Waits for the other lanes at this site. The snapshot lasts until this thread stops again.
define ptr @cpu.exchange(i64 %value) {
  %address = call i64 @cpu.request(i32 0, i64 %value, i64 0, i64 0, i64 0)
  %snapshot = inttoptr i64 %address to ptr
  ret ptr %snapshot
}

define void @cpu.join(i32 %site) {
  call void @cpu.at(i32 %site)
  call ptr @cpu.exchange(i64 0)
  ret void
}

; What `lane` gave, or `otherwise` if it is out of range or was not there.
define i64 @cpu.value(ptr %snapshot, i32 %lane, i64 %otherwise) {
  %index = and i32 %lane, 63
  %inRange = icmp eq i32 %index, %lane
  %active = load i64, ptr %snapshot
  %shift = zext i32 %index to i64
  %bits = lshr i64 %active, %shift
  %isActive = trunc i64 %bits to i1
  %isThere = and i1 %inRange, %isActive
  %field = getelementptr %Snapshot, ptr %snapshot, i32 0, i32 1, i32 %index
  %value = load i64, ptr %field
  %result = select i1 %isThere, i64 %value, i64 %otherwise
  ret i64 %result
}

define i32 @cpu.first(ptr %snapshot) {
  %active = load i64, ptr %snapshot
  %wide = call i64 @llvm.cttz.i64(i64 %active, i1 false)
  %lane = trunc i64 %wide to i32
  ret i32 %lane
}

define i64 @cpu.read(i64 %value, i32 %from) {
  %snapshot = call ptr @cpu.exchange(i64 %value)
  %width = load i32, ptr @cpu.width
  %lane = urem i32 %from, %width
  %result = call i64 @cpu.value(ptr %snapshot, i32 %lane, i64 0)
  ret i64 %result
}

define i64 @cpu.read.first(i64 %value) {
  %snapshot = call ptr @cpu.exchange(i64 %value)
  %lane = call i32 @cpu.first(ptr %snapshot)
  %result = call i64 @cpu.value(ptr %snapshot, i32 %lane, i64 0)
  ret i64 %result
}

define i64 @cpu.read.opposite(i64 %value) {
  %lane = call i32 @cpu.lane()
  %opposite = xor i32 %lane, 32
  %result = call i64 @cpu.read(i64 %value, i32 %opposite)
  ret i64 %result
}

define i64 @cpu.ballot(i1 %vote) {
  %wide = zext i1 %vote to i64
  %snapshot = call ptr @cpu.exchange(i64 %wide)
  %active = load i64, ptr %snapshot
  %field = getelementptr %Snapshot, ptr %snapshot, i32 0, i32 1
  %values = load <64 x i64>, ptr %field, align 8
  %votes = trunc <64 x i64> %values to <64 x i1>
  %bits = bitcast <64 x i1> %votes to i64
  %result = and i64 %bits, %active
  ret i64 %result
}

; The values of the lanes in `members`, with `identity` for the rest.
define <32 x i32> @cpu.gather(i32 %value, i32 %members, i32 %identity) {
  %wide = zext i32 %value to i64
  %snapshot = call ptr @cpu.exchange(i64 %wide)
  %active = load i32, ptr %snapshot
  %bits = and i32 %active, %members
  %present = bitcast i32 %bits to <32 x i1>
  %field = getelementptr %Snapshot, ptr %snapshot, i32 0, i32 1
  %values = load <32 x i64>, ptr %field, align 8
  %words = trunc <32 x i64> %values to <32 x i32>
  %one = insertelement <32 x i32> poison, i32 %identity, i32 0
  %identities = shufflevector <32 x i32> %one, <32 x i32> poison, <32 x i32> zeroinitializer
  %result = select <32 x i1> %present, <32 x i32> %words, <32 x i32> %identities
  ret <32 x i32> %result
}

;;; Whole-wave mode: see whole_wave.rs

; The first lane is also the first to go on, so the others find their results ready.
define void @cpu.whole.wave(ptr %function, ptr %record) {
  %address = ptrtoint ptr %record to i64
  %records = call ptr @cpu.exchange(i64 %address)
  %first = call i32 @cpu.first(ptr %records)
  %lane = call i32 @cpu.lane()
  %leads = icmp eq i32 %lane, %first
  br i1 %leads, label %run, label %done
run:
  %a = ptrtoint ptr %function to i64
  %b = ptrtoint ptr %records to i64
  call i64 @cpu.request(i32 2, i64 %a, i64 %b, i64 0, i64 0)
  br label %done
done:
  ret void
}

define i1 @cpu.lane.is.active(ptr %records) {
  %lane = call i32 @cpu.lane()
  %own = call i64 @cpu.value(ptr %records, i32 %lane, i64 0)
  %result = icmp ne i64 %own, 0
  ret i1 %result
}

; An inactive lane borrows the first lane's record, for the inputs that are the same in all.
define ptr @cpu.lane.record(ptr %records) {
  %first = call i32 @cpu.first(ptr %records)
  %borrowed = call i64 @cpu.value(ptr %records, i32 %first, i64 0)
  %lane = call i32 @cpu.lane()
  %address = call i64 @cpu.value(ptr %records, i32 %lane, i64 %borrowed)
  %record = inttoptr i64 %address to ptr
  ret ptr %record
}

;;; NVIDIA

define i32 @cpu.nvvm.read.ptx.sreg.laneid() {
  %lane = call i32 @cpu.lane()
  ret i32 %lane
}

define i32 @cpu.nvvm.read.ptx.sreg.warpid() {
  %thread = load ptr, ptr @cpu.current
  %field = getelementptr %Thread, ptr %thread, i32 0, i32 5
  %subgroup = load i32, ptr %field
  ret i32 %subgroup
}

define i32 @cpu.nvvm.read.ptx.sreg.warpsize() {
  ret i32 32
}

define i32 @cpu.nvvm.read.ptx.sreg.dynamic_smem_size() {
  %sizes = call ptr @cpu.sizes()
  %field = getelementptr i8, ptr %sizes, i32 120
  %size = load i32, ptr %field
  ret i32 %size
}

define void @cpu.nvvm.barrier.cta.sync.aligned.all(i32 %id) {
  call void @cpu.barrier()
  ret void
}

define void @cpu.nvvm.bar.warp.sync(i32 %members) {
  call ptr @cpu.exchange(i64 0)
  ret void
}

define i32 @cpu.nvvm.activemask() {
  %active = call i32 @cpu.nvvm.vote.ballot.sync(i32 -1, i1 true)
  ret i32 %active
}

define i32 @cpu.nvvm.vote.ballot.sync(i32 %members, i1 %vote) {
  %wide = call i64 @cpu.ballot(i1 %vote)
  %votes = trunc i64 %wide to i32
  %result = and i32 %votes, %members
  ret i32 %result
}

define i1 @cpu.nvvm.vote.any.sync(i32 %members, i1 %vote) {
  %votes = call i32 @cpu.nvvm.vote.ballot.sync(i32 %members, i1 %vote)
  %result = icmp ne i32 %votes, 0
  ret i1 %result
}

define i1 @cpu.nvvm.vote.all.sync(i32 %members, i1 %vote) {
  %against = xor i1 %vote, true
  %any = call i1 @cpu.nvvm.vote.any.sync(i32 %members, i1 %against)
  %result = xor i1 %any, true
  ret i1 %result
}

; The lane that `shfl` reads, or -1 if that is out of range. The modes are idx, up, down and bfly.
define i32 @cpu.shuffle.source(i32 %mode, i32 %b, i32 %c) {
  %lane = call i32 @cpu.lane()
  %offset = and i32 %b, 31
  %high = lshr i32 %c, 8
  %segmentBits = and i32 %high, 31
  %laneBits = xor i32 %segmentBits, 31
  %start = and i32 %lane, %segmentBits
  %clamp = and i32 %c, %laneBits
  %bound = or i32 %start, %clamp
  %within = and i32 %offset, %laneBits
  %idx = or i32 %start, %within
  %up = sub i32 %lane, %offset
  %down = add i32 %lane, %offset
  %bfly = xor i32 %lane, %offset
  %s0 = insertelement <4 x i32> poison, i32 %idx, i32 0
  %s1 = insertelement <4 x i32> %s0, i32 %up, i32 1
  %s2 = insertelement <4 x i32> %s1, i32 %down, i32 2
  %sources = insertelement <4 x i32> %s2, i32 %bfly, i32 3
  %source = extractelement <4 x i32> %sources, i32 %mode
  %isUp = icmp eq i32 %mode, 1
  %above = icmp sge i32 %source, %bound
  %below = icmp sle i32 %source, %bound
  %valid = select i1 %isUp, i1 %above, i1 %below
  %result = select i1 %valid, i32 %source, i32 -1
  ret i32 %result
}

define i64 @cpu.shuffle(i64 %value, i32 %mode, i32 %b, i32 %c) {
  %source = call i32 @cpu.shuffle.source(i32 %mode, i32 %b, i32 %c)
  %snapshot = call ptr @cpu.exchange(i64 %value)
  %result = call i64 @cpu.value(ptr %snapshot, i32 %source, i64 %value)
  ret i64 %result
}

define i32 @__nv_abs(i32 %x) {
  %result = call i32 @llvm.abs.i32(i32 %x, i1 false)
  ret i32 %result
}

define i32 @vprintf(ptr %format, ptr %arguments) {
  %a = ptrtoint ptr %format to i64
  %b = ptrtoint ptr %arguments to i64
  %written = call i64 @cpu.request(i32 5, i64 %a, i64 %b, i64 0, i64 0)
  %result = trunc i64 %written to i32
  ret i32 %result
}

define void @__assertfail(ptr %message, ptr %file, i32 %line, ptr %function, i64 %characterSize) {
  %a = ptrtoint ptr %message to i64
  %b = ptrtoint ptr %file to i64
  %c = zext i32 %line to i64
  %d = ptrtoint ptr %function to i64
  call i64 @cpu.request(i32 4, i64 %a, i64 %b, i64 %c, i64 %d)
  unreachable
}

;;; AMD

define ptr addrspace(4) @cpu.amdgcn.implicitarg.ptr() {
  %sizes = call ptr @cpu.sizes()
  %result = addrspacecast ptr %sizes to ptr addrspace(4)
  ret ptr addrspace(4) %result
}

; An assertion ends its wave only where a runtime has asked for that, and this one does not.
define void @cpu.amdgcn.endpgm() {
  call void @cpu.trap()
  unreachable
}

define i32 @cpu.amdgcn.wavefrontsize() {
  %width = load i32, ptr @cpu.width
  ret i32 %width
}

define void @cpu.amdgcn.s.barrier() {
  call void @cpu.barrier()
  ret void
}

define void @cpu.amdgcn.s.barrier.wait(i16 %id) {
  call void @cpu.barrier()
  ret void
}

define void @cpu.amdgcn.wave.barrier() {
  call ptr @cpu.exchange(i64 0)
  ret void
}

define i64 @cpu.amdgcn.ballot.i64(i1 %vote) {
  %result = call i64 @cpu.ballot(i1 %vote)
  ret i64 %result
}

define i32 @cpu.amdgcn.ballot.i32(i1 %vote) {
  %wide = call i64 @cpu.ballot(i1 %vote)
  %result = trunc i64 %wide to i32
  ret i32 %result
}

; `base` plus the bits of `mask` for lanes before this one, where bit 0 is lane `first`.
define i32 @cpu.count.before(i32 %mask, i32 %base, i64 %first) {
  %lane = call i32 @cpu.lane()
  %shift = zext i32 %lane to i64
  %fromHere = shl i64 -1, %shift
  %before = xor i64 %fromHere, -1
  %half = lshr i64 %before, %first
  %narrow = trunc i64 %half to i32
  %bits = and i32 %narrow, %mask
  %count = call i32 @llvm.ctpop.i32(i32 %bits)
  %result = add i32 %base, %count
  ret i32 %result
}

define i32 @cpu.amdgcn.mbcnt.lo(i32 %mask, i32 %base) {
  %result = call i32 @cpu.count.before(i32 %mask, i32 %base, i64 0)
  ret i32 %result
}

define i32 @cpu.amdgcn.mbcnt.hi(i32 %mask, i32 %base) {
  %result = call i32 @cpu.count.before(i32 %mask, i32 %base, i64 32)
  ret i32 %result
}

; Reads lane `within` of this lane's group of `size`.
define i32 @cpu.read.in.group(i32 %value, i32 %within, i32 %size) {
  %lane = call i32 @cpu.lane()
  %own = urem i32 %lane, %size
  %start = sub i32 %lane, %own
  %offset = urem i32 %within, %size
  %source = add i32 %start, %offset
  %wide = zext i32 %value to i64
  %moved = call i64 @cpu.read(i64 %wide, i32 %source)
  %result = trunc i64 %moved to i32
  ret i32 %result
}

define i32 @cpu.amdgcn.ds.bpermute(i32 %address, i32 %value) {
  %source = lshr i32 %address, 2
  %size = load i32, ptr @cpu.permute.width
  %result = call i32 @cpu.read.in.group(i32 %value, i32 %source, i32 %size)
  ret i32 %result
}

; The lane of its quad that this one picks, by two bits for each.
define i32 @cpu.quad.source(i32 %selects) {
  %lane = call i32 @cpu.lane()
  %own = and i32 %lane, 3
  %shift = shl i32 %own, 1
  %bits = lshr i32 %selects, %shift
  %pick = and i32 %bits, 3
  %start = xor i32 %lane, %own
  %source = or i32 %start, %pick
  ret i32 %source
}

; The modes with masks and with quads. The rotating and FFT modes trap.
define i32 @cpu.amdgcn.ds.swizzle(i32 %value, i32 %pattern) {
  %isKnown = icmp ult i32 %pattern, u0xC000
  br i1 %isKnown, label %known, label %unknown
known:
  %lane = call i32 @cpu.lane()
  %anded = and i32 %lane, %pattern
  %orBits = lshr i32 %pattern, 5
  %ored = or i32 %anded, %orBits
  %xorBits = lshr i32 %pattern, 10
  %masked = xor i32 %ored, %xorBits
  %quad = call i32 @cpu.quad.source(i32 %pattern)
  %isQuad = icmp uge i32 %pattern, u0x8000
  %source = select i1 %isQuad, i32 %quad, i32 %masked
  %result = call i32 @cpu.read.in.group(i32 %value, i32 %source, i32 32)
  ret i32 %result
unknown:
  call void @cpu.trap()
  unreachable
}

; `rows` is 16 to read the other row of the pair, and 0 for this lane's own.
define i64 @cpu.permlane(i64 %old, i64 %value, i32 %low, i32 %high, i32 %rows, i1 %zero) {
  %lane = call i32 @cpu.lane()
  %upperBit = and i32 %lane, 8
  %isUpper = icmp ne i32 %upperBit, 0
  %selects = select i1 %isUpper, i32 %high, i32 %low
  %own = and i32 %lane, 7
  %shift = shl i32 %own, 2
  %bits = lshr i32 %selects, %shift
  %pick = and i32 %bits, 15
  %ownRow = and i32 %lane, -16
  %row = xor i32 %ownRow, %rows
  %source = or i32 %row, %pick
  %otherwise = select i1 %zero, i64 0, i64 %old
  %snapshot = call ptr @cpu.exchange(i64 %value)
  %result = call i64 @cpu.value(ptr %snapshot, i32 %source, i64 %otherwise)
  ret i64 %result
}

; The lane that a DPP control reads, or one outside 0 to 63 if there is none.
define i32 @cpu.dpp.source(i32 %control) {
  %lane = call i32 @cpu.lane()
  %row = and i32 %lane, -16
  %n = and i32 %control, 15
  %ahead = add i32 %lane, %n
  %behind = sub i32 %lane, %n
  %next = add i32 %lane, 1
  %previous = sub i32 %lane, 1
  switch i32 %control, label %family [
    i32 u0x130, label %waveLeft
    i32 u0x134, label %waveRotateLeft
    i32 u0x138, label %waveRight
    i32 u0x13C, label %waveRotateRight
    i32 u0x140, label %mirror
    i32 u0x141, label %halfMirror
    i32 u0x142, label %broadcast15
    i32 u0x143, label %broadcast31
  ]
family:
  %kind = lshr i32 %control, 4
  switch i32 %kind, label %quad [
    i32 u0x10, label %left
    i32 u0x11, label %right
    i32 u0x12, label %rotate
    i32 u0x15, label %share
    i32 u0x16, label %xor
  ]
quad:
  %inQuad = call i32 @cpu.quad.source(i32 %control)
  ret i32 %inQuad
left:
  br label %shift
right:
  br label %shift
shift:
  %shifted = phi i32 [ %ahead, %left ], [ %behind, %right ]
  %itsRow = and i32 %shifted, -16
  %stays = icmp eq i32 %itsRow, %row
  %inRow = select i1 %stays, i32 %shifted, i32 -1
  ret i32 %inRow
rotate:
  %wrapped = and i32 %behind, 15
  %rotated = or i32 %row, %wrapped
  ret i32 %rotated
share:
  %shared = or i32 %row, %n
  ret i32 %shared
xor:
  %flipped = xor i32 %lane, %n
  ret i32 %flipped
waveLeft:
  ret i32 %next
waveRotateLeft:
  %nextAround = and i32 %next, 63
  ret i32 %nextAround
waveRight:
  ret i32 %previous
waveRotateRight:
  %previousAround = and i32 %previous, 63
  ret i32 %previousAround
mirror:
  %mirrored = xor i32 %lane, 15
  ret i32 %mirrored
halfMirror:
  %halfMirrored = xor i32 %lane, 7
  ret i32 %halfMirrored
broadcast15:
  %endOfLastRow = sub i32 %row, 1
  ret i32 %endOfLastRow
broadcast31:
  %half = and i32 %lane, 32
  %endOfLastHalf = sub i32 %half, 1
  ret i32 %endOfLastHalf
}

define i64 @cpu.dpp(i64 %old, i64 %value, i32 %control, i32 %rows, i32 %banks, i1 %zero) {
  %source = call i32 @cpu.dpp.source(i32 %control)
  %otherwise = select i1 %zero, i64 0, i64 %old
  %snapshot = call ptr @cpu.exchange(i64 %value)
  %moved = call i64 @cpu.value(ptr %snapshot, i32 %source, i64 %otherwise)
  %lane = call i32 @cpu.lane()
  %row = lshr i32 %lane, 4
  %quad = lshr i32 %lane, 2
  %bank = and i32 %quad, 3
  %rowBit = lshr i32 %rows, %row
  %bankBit = lshr i32 %banks, %bank
  %both = and i32 %rowBit, %bankBit
  %isWritten = trunc i32 %both to i1
  %result = select i1 %isWritten, i64 %moved, i64 %old
  ret i64 %result
}

define i64 @__ockl_printf_begin(i64 %version) {
  ret i64 0
}

define i64 @__ockl_printf_append_string_n(i64 %message, ptr %text, i64 %length, i32 %isLast) {
  %address = ptrtoint ptr %text to i64
  %last = zext i32 %isLast to i64
  %result = call i64 @cpu.request(i32 6, i64 %address, i64 1, i64 %last, i64 0)
  ret i64 %result
}

define i64 @__ockl_printf_append_args(i64 %message, i32 %count, i64 %a0, i64 %a1, i64 %a2, i64 %a3, i64 %a4, i64 %a5,
                                      i64 %a6, i32 %isLast) {
start:
  %v0 = insertelement <7 x i64> poison, i64 %a0, i32 0
  %v1 = insertelement <7 x i64> %v0, i64 %a1, i32 1
  %v2 = insertelement <7 x i64> %v1, i64 %a2, i32 2
  %v3 = insertelement <7 x i64> %v2, i64 %a3, i32 3
  %v4 = insertelement <7 x i64> %v3, i64 %a4, i32 4
  %v5 = insertelement <7 x i64> %v4, i64 %a5, i32 5
  %words = insertelement <7 x i64> %v5, i64 %a6, i32 6
  br label %test
test:
  %n = phi i32 [ 0, %start ], [ %later, %pass ]
  %hasMore = icmp ult i32 %n, %count
  br i1 %hasMore, label %pass, label %done
pass:
  %word = extractelement <7 x i64> %words, i32 %n
  call i64 @cpu.request(i32 6, i64 %word, i64 1, i64 0, i64 0)
  %later = add i32 %n, 1
  br label %test
done:
  %last = zext i32 %isLast to i64
  %result = call i64 @cpu.request(i32 6, i64 0, i64 0, i64 %last, i64 0)
  ret i64 %result
}

;;; What code generation calls and libgcc has only from version 13

@llvm.used = appending global [2 x ptr] [ptr @__truncsfbf2, ptr @__truncdfbf2], section "llvm.metadata"

define bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, u0x7FFF
  %sum = add i32 %bits, %bias
  %rounded = lshr i32 %sum, 16
  %quiet = or i32 %high, u0x40
  %isNan = fcmp uno float %x, 0.0
  %chosen = select i1 %isNan, i32 %quiet, i32 %rounded
  %short = trunc i32 %chosen to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

; Rounding to odd on the way through `float` keeps the two roundings from adding up.
define bfloat @__truncdfbf2(double %x) {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %size = call double @llvm.fabs.f64(double %x)
  %backSize = call double @llvm.fabs.f64(double %back)
  %overshot = fcmp ogt double %backSize, %size
  %isInexact = fcmp one double %back, %x
  %bits = bitcast float %nearest to i32
  %excess = zext i1 %overshot to i32
  %truncated = sub i32 %bits, %excess
  %sticky = zext i1 %isInexact to i32
  %oddBits = or i32 %truncated, %sticky
  %odd = bitcast i32 %oddBits to float
  %result = call bfloat @__truncsfbf2(float %odd)
  ret bfloat %result
}
