//! Reads the objects out of a compiled file, which may be MLIR.

use gpu_opt_objects::{self as objects, CodeObject, Format, Image, Kernel};
use gpu_opt_passes::mlir::{Attribute, AttributeExt, Context, Ir, Op};
use gpu_opt_passes::{Diagnostic, Kind, Result, bail};

use crate::options::{Options, Payload};
use crate::source::Source;
use crate::support::pool::isolated;
use crate::target::{Object, Parameters};
use crate::vendors::Registry;

pub(crate) fn read(source: &Source, registry: &Registry, options: &Options) -> Result<Vec<Object>> {
    let is_text = |text: &[u8]| {
        !text.is_empty() && text.iter().take(64).all(|it| !it.is_ascii_control() || it.is_ascii_whitespace())
    };
    if objects::is_object(source.bytes()) || !source.text().is_none_or(is_text) {
        let unreadable = |error| Diagnostic::error(Kind::Input, format!("cannot read `{}`: {error}", source.name()));
        return Ok(objects::unpack(source.bytes()).map_err(unreadable)?.into_iter().map(|it| object("", it)).collect());
    }
    isolated(|| {
        let context = Context::new(true);
        let ir = source.check().and_then(|()| Ir::parse(&context, source.name(), source.bytes())).map_err(|error| {
            error.map(|it| {
                it.note("the bytes at offset 0x0 start no format of GPU object, so the file was read as MLIR")
            })
        })?;
        let mut found = Vec::new();
        for binary in ir.root().find("gpu.binary") {
            for attribute in binary.attribute("objects").and_then(AttributeExt::as_array).unwrap_or_default() {
                // A target that this compiler would refuse can still be named.
                let name = |target| match registry.resolve(&context, target, options) {
                    Ok((target, _)) => target.name(),
                    Err(_) => Parameters::of(&context, target).string("chip").unwrap_or_else(|| target.to_text()),
                };
                found.extend(from_attribute(binary, attribute, name)?);
            }
        }
        if found.is_empty() {
            let error = Diagnostic::error(Kind::Input, format!("`{}` has no `gpu.binary`", source.name()));
            bail!(error.help("compile it first, or see its kernels with `--target=CHIP --report`"));
        }
        Ok(found)
    })
}

fn object(module: &str, image: Image<'_>) -> Object {
    let payload = match image.contents.format {
        Format::Bitcode => Payload::Llvm,
        Format::Ptx => Payload::Isa,
        _ => Payload::Bin,
    };
    Object::without_table(module, payload, image.bytes.into_owned(), image.contents)
}

/// One `#gpu.object` is one object, as when it was compiled, unless it is a container for several chips.
fn from_attribute<'a>(
    binary: Op<'_>,
    attribute: Attribute<'a>,
    name: impl Fn(Attribute<'a>) -> String,
) -> Result<Vec<Object>> {
    let (module, Some((target, format, bytes))) = (binary.symbol().unwrap_or_default(), attribute.as_object()) else {
        bail!(binary.error(Kind::Input, "this `gpu.binary` holds something that is not a `#gpu.object`"));
    };
    let unreadable = |error| binary.error(Kind::Input, format!("cannot read an object of `@{module}`: {error}"));
    let payloads = [Payload::Llvm, Payload::Isa, Payload::Bin];
    let payload = payloads.into_iter().find(|payload| payload.number() == format).unwrap_or_default();
    let mut contents = match payload {
        Payload::Llvm => CodeObject::new(name(target), Format::Bitcode),
        Payload::Isa if !objects::is_object(bytes) => {
            let is_amd = bytes.windows(14).any(|window| window == b".amdgcn_target");
            CodeObject::new(name(target), if is_amd { Format::AmdgcnAssembly } else { Format::Other })
        }
        _ => match objects::unpack(bytes).map_err(unreadable)?.as_slice() {
            [only] if only.bytes == bytes => only.contents.clone(),
            [cubin, rest @ ..]
                if cubin.contents.format == Format::Cubin
                    && rest
                        .iter()
                        .all(|it| it.contents.format == Format::Ptx && it.contents.target == cubin.contents.target) =>
            {
                let mut contents = cubin.contents.clone();
                contents.format = Format::Fatbin;
                contents
            }
            images => return Ok(images.iter().map(|image| object(&module, image.clone())).collect()),
        },
    };
    add_kernel_table(&mut contents, attribute);
    Ok(vec![Object::without_table(&module, payload, bytes.to_vec(), contents)])
}

/// The table has what the bytes lack: a cubin's spills, and all that is known of assembly and bitcode.
fn add_kernel_table(contents: &mut CodeObject, object: Attribute<'_>) {
    let lists_kernels = !contents.kernels.is_empty();
    for entry in object.as_object_kernels().map_or(Vec::new(), AttributeExt::parts) {
        let parts = entry.parts();
        let Some(name) = parts.first().and_then(|name| name.as_string()) else { continue };
        let position = contents.kernels.binary_search_by(|kernel| kernel.name.cmp(&name));
        let kernel = match position {
            Ok(position) => &mut contents.kernels[position],
            Err(_) if lists_kernels => continue,
            Err(position) => contents.kernels.insert_mut(position, Kernel::new(name)),
        };
        for (key, value) in parts.last().and_then(|metadata| metadata.as_dictionary()).unwrap_or_default() {
            // Upstream writes a value that it does not know as all ones.
            let value =
                value.as_integer().and_then(|it| u64::try_from(it).ok()).filter(|&it| it != u64::from(u32::MAX));
            if let Some(count) = kernel.count_mut(&key) {
                *count = count.or(value);
            }
        }
    }
    contents.estimate_occupancy(None, 0);
}
