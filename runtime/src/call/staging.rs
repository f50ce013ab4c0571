//! Copies the host's arrays to a device for one call, and copies back what the callee has changed.
//!
//! The result is what the same call would give on the device's memory, or else an error. So arrays that overlap share
//! one allocation, as they share the host's memory. One whose type does not allow its strides gets a copy of its own,
//! which is right only while nothing writes to the bytes that it shares.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::runs::{copy_changes, for_each_run};
use super::{Argument, Array, ArrayType, Parameter, Place, Signature};
use crate::{Buffer, Error, Result, Stream};

/// What is aligned to this on the host stays so within an allocation that it shares.
const ALIGNMENT: i128 = 16;

/// An array on the host that a parameter has accepted.
struct Given<'a> {
    position: usize,
    array: &'a Array,
    ty: &'a ArrayType,
    parameter: &'a Parameter,
}

/// An array on the host, and its copy.
#[derive(Debug)]
struct Member {
    position: usize,
    host: Array,
    copy: Array,
    /// Whether the callee is known to leave it as it is.
    is_only_read: bool,
    /// Whether the callee is a host function that uses it itself.
    is_used_on_host: bool,
}

/// One allocation, and the arrays in it.
#[derive(Debug)]
struct Block {
    buffer: Buffer,
    /// Its contents before the call. This is empty if the callee is known to change nothing.
    sent: Vec<u8>,
    members: Vec<Member>,
}

/// The copies for one call. Each inner list has the blocks of arrays whose spans overlap.
#[derive(Debug, Default)]
pub(super) struct Staging(Vec<Vec<Block>>);

impl Staging {
    /// Makes the copies, and returns `arguments` with each in place of its original.
    ///
    /// # Safety
    /// The memory of each array on the host must be readable.
    pub unsafe fn send<'a>(
        signature: &Signature,
        arguments: &'a [Argument],
        stream: &Stream,
    ) -> Result<(Self, Cow<'a, [Argument]>)> {
        let mut arrays = Vec::new();
        for (position, (parameter, argument)) in signature.parameters().iter().zip(arguments).enumerate() {
            if let Argument::Array(array) = argument
                && array.place == Place::Host
                && let Some(ty) = parameter.array_type()
            {
                ty.check(array).map_err(|why| signature.blame(position, why))?;
                arrays.push(Given { position, array, ty, parameter });
            }
        }
        let mut staging = Self::default();
        let mut arguments = Cow::Borrowed(arguments);
        if arrays.is_empty() {
            return Ok((staging, arguments));
        }
        stream.refuse_capture("a call with an array in the host's memory")?;
        for group in overlapping(arrays) {
            // SAFETY: the caller's promise.
            let blocks = arrange(&group).into_iter().map(|members| unsafe { Block::send(members, stream) });
            let blocks = blocks.collect::<Result<Vec<_>>>()?;
            for member in blocks.iter().flat_map(|block| &block.members) {
                arguments.to_mut()[member.position] = member.copy.clone().into();
            }
            staging.0.push(blocks);
        }
        Ok((staging, arguments))
    }

    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.0.iter().flatten().map(|block| &block.buffer)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Copies back the elements that have changed, or else fails and changes none.
    ///
    /// # Safety
    /// The memory of each array that is not read-only must be writable.
    pub unsafe fn fetch(self, signature: &Signature, stream: &Stream) -> Result<()> {
        let mut outcomes = Vec::new();
        for group in &self.0 {
            let shared_bytes = LazyCell::new(|| SharedBytes::of(group));
            for block in group.iter().filter(|block| !block.sent.is_empty()) {
                let received = stream.read::<u8>(&block.buffer)?;
                if received == block.sent {
                    continue;
                }
                block.check_read_only(&received, signature)?;
                if let Some(shared_bytes) = &*shared_bytes {
                    block.check_unshared(&received, shared_bytes, signature)?;
                }
                outcomes.push((block, received));
            }
        }
        for (block, received) in outcomes {
            for member in block.members.iter().filter(|member| !member.host.is_read_only) {
                block.for_each_run(member, |address, range| {
                    let to = with_exposed_provenance_mut(address as usize);
                    // SAFETY: the run is within the array, by the caller's promise writable.
                    unsafe { copy_changes(&block.sent[range.clone()], &received[range], to, member.host.dtype.size()) };
                });
            }
        }
        Ok(())
    }
}

/// Groups the arrays whose spans overlap.
fn overlapping(mut arrays: Vec<Given<'_>>) -> Vec<Vec<Given<'_>>> {
    arrays.sort_by_key(|host| host.array.span().start);
    let mut groups: Vec<Vec<Given<'_>>> = Vec::new();
    let mut end = i128::MIN;
    for host in arrays {
        let span = host.array.span();
        match groups.last_mut() {
            Some(group) if span.start < end => group.push(host),
            _ => groups.push(vec![host]),
        }
        end = end.max(span.end);
    }
    groups
}

/// Chooses the strides of a group's copies, and says which share an allocation. A copy's address is as yet only right
/// relative to the others in that.
fn arrange(group: &[Given<'_>]) -> Vec<Vec<Member>> {
    let may_overlap = group.len() > 1 || group[0].array.may_repeat_elements();
    let mut as_on_the_host = Vec::new();
    let mut apart: Vec<Vec<Member>> = Vec::new();
    for &Given { position, array, ty, parameter } in group {
        let is_only_read = parameter.is_read_only();
        let is_used_on_host = parameter.line_on_host().is_some();
        let mut copy = array.clone();
        copy.place = Place::Device;
        copy.is_read_only = false;
        if let Some(strides) = ty.own_strides(array).filter(|_| may_overlap && !array.is_empty()) {
            copy.strides = strides;
            as_on_the_host.push(Member { position, host: array.clone(), copy, is_only_read, is_used_on_host });
            continue;
        }
        copy.address = 0;
        copy.strides = ty.tight_strides(array);
        let member = Member { position, host: array.clone(), copy, is_only_read, is_used_on_host };
        match apart.iter_mut().find(|members| members[0].is_same_view(&member)) {
            Some(members) => members.push(member),
            None => apart.push(vec![member]),
        }
    }
    if !as_on_the_host.is_empty() {
        apart.push(as_on_the_host);
    }
    apart
}

impl Member {
    fn is_same_view(&self, other: &Self) -> bool {
        self.host.address == other.host.address
            && self.host.strides == other.host.strides
            && self.host.shape == other.host.shape
            && self.host.dtype.size() == other.host.dtype.size()
            && self.copy.strides == other.copy.strides
    }
}

impl Block {
    /// # Safety
    /// The members' memory on the host must be readable.
    unsafe fn send(mut members: Vec<Member>, stream: &Stream) -> Result<Self> {
        let lowest = members.iter().map(|member| member.copy.span().start).min().unwrap_or(0);
        let start = lowest - lowest.rem_euclid(ALIGNMENT);
        let end = members.iter().map(|member| member.copy.span().end).max().unwrap_or(0);
        let no_room = || Error::Call("allocation", format!("there is no room for {} bytes", end - start));
        let size = usize::try_from(end - start).map_err(|_| no_room())?;
        let is_shared = members.iter().any(|member| member.is_used_on_host);
        let buffer = if is_shared { stream.device.allocate_shared(size) } else { stream.device.allocate(size) }?;
        for member in &mut members {
            member.copy.address = buffer.address() + (i128::from(member.copy.address) - start) as u64;
        }

        let mut block = Self { buffer, sent: Vec::new(), members };
        if let [Member { host, copy, is_only_read: true, .. }] = &block.members[..]
            && host.is_dense()
            && copy.is_dense()
        {
            // SAFETY: the caller's promise, and the copy is within the buffer.
            return unsafe { super::copy_array(stream, copy, host) }.map(|()| block);
        }
        let mut contents = bytemuck::allocation::try_zeroed_vec(size).map_err(|()| no_room())?;
        for member in &block.members {
            block.for_each_run(member, |address, range| {
                // SAFETY: the run is within the array, by the caller's promise readable.
                let run = unsafe { std::slice::from_raw_parts(with_exposed_provenance(address as usize), range.len()) };
                contents[range].copy_from_slice(run);
            });
        }
        stream.write(&mut block.buffer, &contents)?;
        block.sent = contents;
        Ok(block)
    }

    /// Calls `visit` with the host's address of each of a member's runs, and its place in the block.
    fn for_each_run(&self, member: &Member, mut visit: impl FnMut(u64, std::ops::Range<usize>)) {
        for_each_run(&member.host, &member.copy, |on_host, on_device, length| {
            let start = (on_device - self.buffer.address()) as usize;
            visit(on_host, start..start + length);
        });
    }

    /// A read-only view may change through another argument that shares its memory, and in no other way.
    fn check_read_only(&self, received: &[u8], signature: &Signature) -> Result<()> {
        let (read_only, writable): (Vec<_>, Vec<_>) = self.members.iter().partition(|member| member.host.is_read_only);
        if read_only.is_empty() {
            return Ok(());
        }
        let mut allowed = Cow::Borrowed(&self.sent[..]);
        for member in writable {
            self.for_each_run(member, |_, range| allowed.to_mut()[range.clone()].copy_from_slice(&received[range]));
        }
        for member in read_only {
            let mut is_changed = false;
            self.for_each_run(member, |_, range| is_changed |= allowed[range.clone()] != received[range]);
            if is_changed {
                return Err(signature.blame(member.position, "it has been written to, and is read-only").into());
            }
        }
        Ok(())
    }

    fn check_unshared(&self, received: &[u8], shared_bytes: &SharedBytes, signature: &Signature) -> Result<()> {
        for member in &self.members {
            let mut is_lost = false;
            self.for_each_run(member, |address, range| {
                let mut bytes = (address..).zip(range);
                is_lost |= bytes.any(|(address, at)| self.sent[at] != received[at] && shared_bytes.contains(address));
            });
            if is_lost {
                let why = "it has been written to where it overlaps itself or another argument, and the types do not \
                           allow the strides with which they could share memory on the device";
                return Err(signature.blame(member.position, why).into());
            }
        }
        Ok(())
    }
}

/// The host's bytes that have more than one copy on the device.
struct SharedBytes {
    start: u64,
    is_shared: Vec<bool>,
}

impl SharedBytes {
    /// `None` if there can be none.
    fn of(group: &[Block]) -> Option<Self> {
        let members = || group.iter().flat_map(|block| &block.members);
        let is_spread_out = |member: &Member| member.host.may_repeat_elements() && !member.copy.may_repeat_elements();
        if group.len() == 1 && !members().any(is_spread_out) {
            return None;
        }
        let start = members().map(|member| member.host.span().start).min()? as u64;
        let size = (members().map(|member| member.host.span().end).max()? as u64 - start) as usize;
        let mut shared = Self { start, is_shared: vec![false; size] };
        // A byte's first copy is known by its address on the device, which is never 0.
        let mut first_copies = vec![0_u64; size];
        for member in members() {
            for_each_run(&member.host, &member.copy, |on_host, on_device, length| {
                for (at, copy) in ((on_host - start) as usize..).zip(on_device..).take(length) {
                    if first_copies[at] == 0 {
                        first_copies[at] = copy;
                    }
                    shared.is_shared[at] |= first_copies[at] != copy;
                }
            });
        }
        Some(shared)
    }

    fn contains(&self, address: u64) -> bool {
        self.is_shared[(address - self.start) as usize]
    }
}
