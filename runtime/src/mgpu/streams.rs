//! A program's streams and events.

use std::sync::Mutex;

use super::calls::{Made, note_gone, note_made, with_call};
use super::context::{Context, ORDINAL};
use super::pauses::wait_for;
use crate::driver::lock;
use crate::{Event, Result, Stream};

/// An event that has not been recorded counts as having happened.
#[derive(Default)]
pub struct EventSlot(Mutex<Option<Event>>);

impl EventSlot {
    fn recorded(&self) -> Option<Event> {
        lock(&self.0).clone()
    }
}

/// The stream on which the call that this thread is in queues all its work, if it has one. That keeps every order
/// that the program's own streams would.
pub(super) fn callers_stream() -> Option<*const Stream> {
    with_call(|call| call.calling.stream.map(std::ptr::from_ref)).flatten().filter(|_| ORDINAL.get() == 0)
}

impl Context {
    /// Calls `work` with the stream. For null, that is one of its own, which is waited for.
    pub(super) unsafe fn on(&self, stream: *const Stream, work: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe {
            if let Some(stream) = stream.as_ref() {
                return work(stream);
            }
            let own = self.create_stream()?;
            let outcome = work(&*own).and_then(|()| self.wait_for_stream(own));
            self.destroy_stream(own).and(outcome)
        }
    }

    pub fn create_stream(&self) -> Result<*mut Stream> {
        if let Some(callers) = callers_stream() {
            return Ok(callers.cast_mut());
        }
        let stream = Box::into_raw(Box::new(self.device()?.stream()?));
        note_made(Made::Stream(stream));
        Ok(stream)
    }

    pub unsafe fn destroy_stream(&self, stream: *mut Stream) -> Result<()> {
        let is_callers = with_call(|call| call.calling.stream.is_some_and(|own| std::ptr::eq(own, stream)));
        if is_callers != Some(true) {
            note_gone(Made::Stream(stream));
            // SAFETY: see the module's comment.
            drop(unsafe { Box::from_raw(stream) });
        }
        Ok(())
    }

    /// Null stands for every stream. On the caller's stream, a wait that the host could not tell from none is left out.
    pub unsafe fn wait_for_stream(&self, stream: *const Stream) -> Result<()> {
        let callers = callers_stream().filter(|&callers| stream.is_null() || stream == callers);
        if callers.is_some() && with_call(|call| call.is_watched.get()) == Some(false) {
            return Ok(());
        }
        // SAFETY: see the module's comment.
        match unsafe { callers.unwrap_or(stream).as_ref() } {
            Some(stream) => wait_for(stream),
            None => self.device()?.synchronize(),
        }
    }

    pub unsafe fn make_stream_wait(&self, stream: *const Stream, event: *const EventSlot) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe {
            let Some(event) = (*event).recorded() else { return Ok(()) };
            self.on(stream, |stream| stream.wait_for(&event))
        }
    }

    pub fn create_event(&self) -> Result<*mut EventSlot> {
        let event = Box::into_raw(Box::default());
        note_made(Made::Event(event));
        Ok(event)
    }

    pub unsafe fn destroy_event(&self, event: *mut EventSlot) -> Result<()> {
        note_gone(Made::Event(event));
        // SAFETY: see the module's comment.
        drop(unsafe { Box::from_raw(event) });
        Ok(())
    }

    pub unsafe fn wait_for_event(&self, event: *const EventSlot) -> Result<()> {
        if let Some(callers) = callers_stream().filter(|_| with_call(|call| call.streams().is_empty()) == Some(true)) {
            // SAFETY: the caller's stream outlives the call.
            return unsafe { self.wait_for_stream(callers) };
        }
        // SAFETY: see the module's comment.
        let Some(event) = unsafe { &*event }.recorded() else { return Ok(()) };
        event.synchronize()
    }

    pub unsafe fn record_event(&self, event: *const EventSlot, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        unsafe {
            self.on(stream, |stream| {
                *lock(&(*event).0) = Some(stream.record()?);
                Ok(())
            })
        }
    }
}
