//! Loaded objects and their kernels.

#![allow(unsafe_code)]

use std::sync::Arc;

use gpu_opt_objects::kernarg::Layout;
use gpu_opt_objects::signature::Signature;
use gpu_opt_objects::{self as objects, CodeObject, Image};

use crate::driver::{Handle, Launch};
use crate::{Device, Dispatch, Error, Result, Stream, Value, launch};

/// An object on a device. It is unloaded once it and its kernels are dropped, and their launches are over.
#[derive(Clone)]
pub struct Module {
    handle: Handle,
    contents: Arc<CodeObject>,
    bytes: Arc<[u8]>,
    device: Device,
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} kernels for {}, on {:?}", self.contents.kernels.len(), self.contents.target, self.device)
    }
}

impl Module {
    pub(crate) fn load(device: &Device, images: &[Image<'_>]) -> Result<Self> {
        let image = device.driver.choose(images)?;
        Ok(Self {
            handle: device.driver.load(image)?,
            contents: image.contents.clone().into(),
            bytes: image.bytes[..].into(),
            device: device.clone(),
        })
    }

    /// The target and the kernel table of the object that was chosen.
    pub fn contents(&self) -> &CodeObject {
        &self.contents
    }

    /// The object that was chosen.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The kernel called `name`.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let info = self.contents.kernel(name).ok_or_else(|| {
            let names: Vec<_> = self.contents.kernels.iter().take(10).map(|it| format!("`{}`", it.name)).collect();
            let more = if self.contents.kernels.len() > names.len() { " and more" } else { "" };
            Error::Invalid(format!("the module has no kernel `{name}`; it has [{}]{more}", names.join(", ")))
        })?;
        let layout = Layout::of(&self.contents, name)?;
        let handle = self.device.driver.function(&self.handle, info)?;
        Ok(Kernel {
            handle,
            facts: Arc::new(Facts { info: info.clone(), layout, signature: Signature::of_kernel(info) }),
            device: self.device.clone(),
        })
    }
}

/// A kernel that can be launched.
#[derive(Clone, Debug)]
pub struct Kernel {
    handle: Handle,
    facts: Arc<Facts>,
    device: Device,
}

#[derive(Debug)]
struct Facts {
    info: objects::Kernel,
    layout: Layout,
    signature: Result<Signature, objects::Error>,
}

impl Kernel {
    /// Its entry in the kernel table.
    pub fn info(&self) -> &objects::Kernel {
        &self.facts.info
    }

    /// Where its arguments go.
    pub fn layout(&self) -> &Layout {
        &self.facts.layout
    }

    /// What its source takes. It is an error if its object does not describe its arguments.
    pub fn signature(&self) -> Result<&Signature> {
        self.facts.signature.as_ref().map_err(|error| error.clone().into())
    }

    /// Queues a launch with the object's own arguments, in which each field of a memref is one; [`Kernel::call`] takes
    /// those of the source. It checks the arguments, the sizes, the shared memory and the promises against the kernel's table.
    ///
    /// # Safety
    /// The checks cannot show what the kernel touches. All of that must be valid until it has finished, and nothing
    /// else may use what it writes meanwhile.
    pub unsafe fn launch(&self, stream: &Stream, dispatch: &Dispatch, arguments: &[Value]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, dispatch, |layout, dispatch| layout.pack(arguments, dispatch)) }
    }

    /// The same, with the arguments laid out as a C structure. See [`Layout::pack_blob`].
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_packed(&self, stream: &Stream, dispatch: &Dispatch, blob: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, dispatch, |layout, dispatch| layout.pack_blob(blob, dispatch)) }
    }

    unsafe fn submit(
        &self,
        stream: &Stream,
        dispatch: &Dispatch,
        pack: impl FnOnce(&Layout, &Dispatch) -> Result<Vec<u8>, objects::Error>,
    ) -> Result<()> {
        self.device.check_owns("stream", &stream.device)?;
        let shared = dispatch.dynamic_shared_memory.max(self.info().dynamic_shared_memory.unwrap_or(0));
        let dispatch = &dispatch.clone().dynamic_shared_memory(shared);
        launch::check(self.device.driver.properties(), self.info(), dispatch)?;
        let mut complete = dispatch.clone();
        for (kind, value) in self.device.driver.hidden_arguments(&self.handle) {
            complete = complete.hidden(kind, value);
        }
        let segment = pack(self.layout(), &complete)?;
        if dispatch.grid.contains(&0) {
            // There is nothing to do, as for an empty array, though the drivers would call it an error.
            return Ok(());
        }
        launch::check_promises(self.info(), &segment)?;
        let launch = Launch { kernel: self.info(), layout: self.layout(), dispatch, segment };
        // SAFETY: the caller's promise.
        unsafe { self.device.driver.launch(&stream.handle, &self.handle, launch) }
    }
}
