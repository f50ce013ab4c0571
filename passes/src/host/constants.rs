//! The one variable that holds all of a tensor program's constants. They may be gigabytes, so whoever hands the host's
//! code to LLVM takes them out first.

use crate::Result;
use crate::mlir::{Attribute, AttributeExt, Ir, Op};

/// The variable's name.
pub const SYMBOL: &str = "gpu_opt.constants";

fn variable_in(root: Op<'_>) -> Option<Op<'_>> {
    root.children().into_iter().find(|op| op.name() == "llvm.mlir.global" && op.symbol().as_deref() == Some(SYMBOL))
}

/// Gives the variable its contents, if there is one.
pub fn set(ir: &Ir<'_>, bytes: &[u8]) {
    if let Some(variable) = variable_in(ir.root()) {
        variable.set("value", ir.attributes().string(bytes));
    }
}

/// The variable, which now only declares its symbol, and what it held.
pub struct Detached<'a> {
    variable: Op<'a>,
    value: Attribute<'a>,
    linkage: Attribute<'a>,
}

impl<'a> Detached<'a> {
    /// `None` if the program has no constants.
    pub fn from(ir: &'a Ir<'_>) -> Result<Option<Self>> {
        let Some(variable) = variable_in(ir.root()) else { return Ok(None) };
        let Some((value, linkage)) = variable.attribute("value").zip(variable.attribute("linkage")) else {
            return Ok(None);
        };
        variable.remove("value");
        variable.set("linkage", ir.attributes().parse("#llvm.linkage<external>")?);
        Ok(Some(Self { variable, value, linkage }))
    }

    /// The constants.
    pub fn bytes(&self) -> &'a [u8] {
        self.value.as_bytes().unwrap_or_default()
    }

    /// Puts them back.
    pub fn restore(self) {
        self.variable.set("value", self.value);
        self.variable.set("linkage", self.linkage);
    }

    /// Defines the variable as one byte in a section of its own, which the caller fills once there is an object.
    pub fn leave_a_section(&self, ir: &'a Ir<'_>, section: &str) -> Result<()> {
        let make = ir.attributes();
        self.variable.set("value", make.string([1]));
        self.variable.set("global_type", make.parse("!llvm.array<1 x i8>")?);
        self.variable.set("linkage", self.linkage);
        self.variable.set("section", make.string(section));
        Ok(())
    }
}
