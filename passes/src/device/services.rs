//! Calls from device code to a driver's services, with the strings that they take.
//!
//! Upstream's patterns search the whole module for each string, and again for each name that they try for it. That is
//! cubic in the number of prints.

use std::collections::HashMap;

use melior::ir::TypeLike;

use crate::Result;
use crate::analysis::symbols::Symbols;
use crate::build::Builder;
use crate::mlir::{Attribute, AttributeExt, Ir, NewOp, Op, Type, TypeExt, Value, ValueExt};

/// What one `gpu.module` declares and holds for such calls.
pub(crate) struct Services<'a> {
    ir: &'a Ir<'a>,
    module: Op<'a>,
    /// New symbols go in front of this.
    first: Op<'a>,
    symbols: Symbols<'a>,
    /// The name of the constant that has each text.
    strings: HashMap<Vec<u8>, String>,
}

impl<'a> Services<'a> {
    /// Those of each module that is not empty.
    pub fn of_each_module(ir: &'a Ir<'a>) -> impl Iterator<Item = Self> {
        ir.root().find("gpu.module").into_iter().filter_map(move |module| {
            let first = *module.children().first()?;
            Some(Self { ir, module, first, symbols: Symbols::of(module), strings: HashMap::new() })
        })
    }

    pub fn module(&self) -> Op<'a> {
        self.module
    }

    /// The prints whose arguments are integers and doubles, as `gpu-lower-prints` leaves those that a format reads.
    pub fn plain_prints(&self) -> Vec<Op<'a>> {
        let is_plain = |ty: Type<'_>| {
            ty.is_f64() || ty.bit_width().is_some_and(|bits| bits <= 64 && ty == self.ir.types().integer(bits))
        };
        let mut prints = self.module.find("gpu.printf");
        prints.retain(|print| print.operands().iter().all(|argument| is_plain(argument.ty())));
        prints
    }

    /// Declares the function `name`, whose type is `signature`. It is `None` if the name stands for something else.
    pub fn declare(&mut self, name: &str, signature: &str) -> Result<Option<Op<'a>>> {
        let make = self.ir.attributes();
        let ty = make.of_type(make.parse_type(&format!("!llvm.func<{signature}>"))?);
        if let Some(existing) = self.symbols.get(name) {
            return Ok((existing.attribute("function_type") == Some(ty)).then_some(existing));
        }
        Ok(Some(self.add("llvm.func", name, &[("function_type", ty)])))
    }

    /// The address of `text`, with a zero after it.
    pub fn string(&mut self, build: Builder<'a>, text: &[u8]) -> Result<Value<'a>> {
        let make = self.ir.attributes();
        if !self.strings.contains_key(text) {
            let name = self.symbols.unused_name("__printf_text");
            let attributes = [
                ("global_type", make.of_type(make.parse_type(&format!("!llvm.array<{} x i8>", text.len() + 1))?)),
                ("linkage", make.parse("#llvm.linkage<internal>")?),
                ("constant", make.unit()),
                ("value", make.string([text, b"\0"].concat())),
            ];
            self.add("llvm.mlir.global", &name, &attributes);
            self.strings.insert(text.to_vec(), name);
        }
        let name = [("global_name", make.symbol(&self.strings[text]))];
        Ok(build.value("llvm.mlir.addressof", &[], build.types().pointer(0), &name))
    }

    fn add(&mut self, kind: &str, name: &str, attributes: &[(&str, Attribute<'a>)]) -> Op<'a> {
        let attributes = [attributes, &[("sym_name", self.ir.attributes().string(name))]].concat();
        let new = NewOp { name: kind, attributes: &attributes, ..NewOp::default() };
        let op = self.ir.insert_with_regions(self.first, new, &[None]);
        self.symbols.insert(name.to_owned(), op);
        op
    }
}

/// The format of a `gpu.printf`.
pub(crate) fn format_of(print: Op<'_>) -> &[u8] {
    print.attribute("format").and_then(AttributeExt::as_bytes).unwrap_or_default()
}
