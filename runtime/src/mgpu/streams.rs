//! A program's streams and events.

use std::sync::Mutex;

use super::context::Context;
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

impl Context {
    /// Calls `work` with the stream. For null, that is one of its own, which is waited for.
    pub(super) unsafe fn on(&self, stream: *const Stream, work: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        // SAFETY: see the module's comment.
        if let Some(stream) = unsafe { stream.as_ref() } {
            return work(stream);
        }
        let own = self.device()?.stream()?;
        work(&own)?;
        own.synchronize()
    }

    pub fn create_stream(&self) -> Result<*mut Stream> {
        Ok(Box::into_raw(Box::new(self.device()?.stream()?)))
    }

    pub unsafe fn destroy_stream(&self, stream: *mut Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        drop(unsafe { Box::from_raw(stream) });
        Ok(())
    }

    /// Null stands for every stream.
    pub unsafe fn wait_for_stream(&self, stream: *const Stream) -> Result<()> {
        // SAFETY: see the module's comment.
        match unsafe { stream.as_ref() } {
            Some(stream) => stream.synchronize(),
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
        Ok(Box::into_raw(Box::default()))
    }

    pub unsafe fn destroy_event(&self, event: *mut EventSlot) -> Result<()> {
        // SAFETY: see the module's comment.
        drop(unsafe { Box::from_raw(event) });
        Ok(())
    }

    pub unsafe fn wait_for_event(&self, event: *const EventSlot) -> Result<()> {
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
