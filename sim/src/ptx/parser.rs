//! Reads PTX into its [`syntax`](super::syntax).

use super::lexer::{Lexer, Token, unescape};
use super::refusal;
use super::syntax::{Function, Initial, Instruction, Location, Module, Operand, Statement, Variable};
use super::types::{Space, Type};
use crate::limits::{MAX_INSTRUCTIONS, MAX_NESTING};
use crate::{Report, Result};

pub(super) fn parse(source: &str) -> Result<Module<'_>> {
    let mut parser = Parser { lexer: Lexer::new(source), module: Module::default(), depth: 0, instructions: 0 };
    while parser.lexer.next != Token::End {
        parser.item()?;
    }
    Ok(parser.module)
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module<'a>,
    depth: usize,
    instructions: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Box<Report> {
        let found = match self.lexer.next {
            Token::Name(text) | Token::Number(text) => format!("`{text}`"),
            Token::Dotted(text) => format!("`.{text}`"),
            Token::Text(_) => "a string".into(),
            Token::Mark(mark) => format!("`{}`", mark.escape_debug()),
            Token::End => "its end".into(),
        };
        refusal(self.lexer.line, format!("the PTX has {found} where the simulator expects {what}"))
    }

    fn eat(&mut self, mark: char) -> bool {
        self.lexer.eat(Token::Mark(mark))
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let Token::Name(name) = self.lexer.next else { return Err(self.expected("a name")) };
        self.lexer.take();
        Ok(name)
    }

    fn dotted(&mut self) -> Option<&'a str> {
        let Token::Dotted(word) = self.lexer.next else { return None };
        self.lexer.take();
        Some(word)
    }

    fn count(&mut self) -> Result<u32> {
        let Token::Number(text) = self.lexer.next else { return Err(self.expected("a number")) };
        let Some(Operand::Integer(number @ ..=0xffff_ffff)) = literal(text) else {
            return Err(self.expected("a count"));
        };
        self.lexer.take();
        Ok(number as u32)
    }

    fn skip_past(&mut self, mark: char) -> Result<()> {
        while !self.eat(mark) {
            if self.lexer.take() == Token::End {
                return Err(self.expected(&format!("`{mark}`")));
            }
        }
        Ok(())
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(refusal(self.lexer.line, format!("the PTX has more than {MAX_NESTING} brackets open")));
        }
        self.depth += 1;
        let inner = read(self);
        self.depth -= 1;
        inner
    }

    /// Items with commas between, up to the mark `close`.
    fn list<T>(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.nested(|parser| {
            let mut items = Vec::new();
            while !parser.eat(close) {
                if !items.is_empty() && !parser.eat(',') {
                    return Err(parser.expected(&format!("`,` or `{close}`")));
                }
                items.push(item(parser)?);
            }
            Ok(items)
        })
    }

    fn item(&mut self) -> Result<()> {
        let is_external = self.lexer.eat(Token::Dotted("extern"));
        let Token::Dotted(directive) = self.lexer.next else { return Err(self.expected("a directive")) };
        if Space::named(directive).is_some() {
            let variables = self.variables(is_external)?;
            self.module.variables.extend(variables);
            return Ok(());
        }
        let line = self.lexer.line;
        self.lexer.take();
        match directive {
            "visible" | "weak" | "common" => {}
            "version" => _ = self.lexer.take(),
            "target" => self.target()?,
            "address_size" if self.count()? == 64 => {}
            "address_size" => return Err(refusal(line, "the simulator takes only PTX with 64-bit addresses")),
            "file" => self.file()?,
            "section" => self.skip_past('}')?,
            "pragma" => self.skip_past(';')?,
            "entry" | "func" => {
                let function = self.function(directive == "entry")?;
                self.module.functions.push(function);
            }
            _ => return Err(refusal(line, format!("the directive `.{directive}` is not modelled"))),
        }
        Ok(())
    }

    fn target(&mut self) -> Result<()> {
        let name = self.name()?.replace("compute_", "sm_");
        self.module.target = Some(name.parse().map_err(|_| self.expected("a chip before it"))?);
        while self.eat(',') {
            self.name()?;
        }
        Ok(())
    }

    fn file(&mut self) -> Result<()> {
        let number = self.count()?;
        let mut path = std::path::PathBuf::new();
        while let Token::Text(part) = self.lexer.next {
            path.push(unescape(part));
            self.lexer.take();
        }
        while self.eat(',') {
            self.lexer.take();
        }
        self.module.files.insert(number, path.to_string_lossy().into_owned());
        Ok(())
    }

    /// A declaration, up to its name.
    fn variable(&mut self) -> Result<Variable<'a>> {
        let line = self.lexer.line;
        let space = self.dotted().and_then(Space::named);
        let space = space.ok_or_else(|| refusal(line, "only parameters in the `.param` space are modelled"))?;
        let mut ty = None;
        let mut alignment = None;
        let mut lanes = 1;
        let mut is_pointer = false;
        while let Some(word) = self.dotted() {
            match word {
                // After `.ptr`, the alignment and the space are the pointee's.
                "ptr" => is_pointer = true,
                "align" if is_pointer => _ = self.count()?,
                _ if is_pointer && Space::named(word).is_some() => {}
                "align" => alignment = Some(u64::from(self.count()?)),
                "attribute" => self.skip_past(')')?,
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                _ => ty = Some(Type::named(word).ok_or_else(|| refusal(line, format!("`.{word}` is not modelled")))?),
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        let element = ty.size() as u64 * lanes;
        let name = self.name()?;
        if ty.width() < 8 {
            return Err(refusal(line, format!("`{name}` has a type of under a byte, which PTX allows no variable")));
        }
        let alignment = alignment.unwrap_or(element).max(1);
        if !alignment.is_power_of_two() || alignment > 1 << 16 {
            return Err(refusal(line, format!("`{name}` cannot be aligned to {alignment} bytes")));
        }
        let size = self.dimensions(element)?;
        Ok(Variable { name, line, space, ty, size, alignment, is_external: false, initializer: Vec::new() })
    }

    /// The size of an array, from the brackets after its name.
    fn dimensions(&mut self, element: u64) -> Result<Option<u64>> {
        let mut size = Some(element);
        while self.eat('[') {
            if self.eat(']') {
                size = None;
            } else {
                let count = self.count()?;
                size = size.map(|size| size.saturating_mul(count.into()).min(1 << 40));
                self.expect(']')?;
            }
        }
        Ok(size)
    }

    /// A whole declaration, with its first values.
    fn variables(&mut self, is_external: bool) -> Result<Vec<Variable<'a>>> {
        let mut variables = vec![Variable { is_external, ..self.variable()? }];
        loop {
            let last = variables.len() - 1;
            if self.eat('=') {
                self.initializer(&mut variables[last].initializer)?;
            }
            if !self.eat(',') {
                return self.expect(';').map(|()| variables);
            }
            let name = self.name()?;
            let size = self.dimensions(variables[0].ty.size() as u64)?;
            variables.push(Variable { name, size, initializer: Vec::new(), ..variables[0] });
        }
    }

    fn initializer(&mut self, values: &mut Vec<Initial<'a>>) -> Result<()> {
        if self.eat('{') {
            self.list('}', |parser| parser.initializer(values))?;
        } else {
            values.push(self.initial()?);
        }
        Ok(())
    }

    fn initial(&mut self) -> Result<Initial<'a>> {
        if self.lexer.eat(Token::Name("generic")) {
            self.expect('(')?;
            let name = self.name()?;
            self.expect(')')?;
            return Ok(Initial::Generic(name, self.offset()?));
        }
        match self.operand()? {
            Operand::Integer(mask) if self.eat('(') => {
                let inner = self.nested(Self::initial)?;
                self.expect(')')?;
                Ok(Initial::Byte(mask, inner.into()))
            }
            value => Ok(Initial::Value(value)),
        }
    }

    fn function(&mut self, is_kernel: bool) -> Result<Function<'a>> {
        let mut function = Function { is_kernel, line: self.lexer.line, ..Function::default() };
        if self.eat('(') {
            function.results = self.list(')', Self::variable)?;
        }
        function.name = self.name()?;
        if self.eat('(') {
            function.parameters = self.list(')', Self::variable)?;
        }
        // The runtime holds a launch against the other directives.
        while let Some(directive) = self.dotted() {
            let mut numbers = Vec::new();
            while matches!(self.lexer.next, Token::Number(_)) || !numbers.is_empty() && self.eat(',') {
                numbers.push(self.count()?);
            }
            match directive {
                "pragma" => self.skip_past(';')?,
                "reqnctapercluster" => function.cluster = Some([0, 1, 2].map(|axis| *numbers.get(axis).unwrap_or(&1))),
                _ => {}
            }
        }
        if !self.eat(';') {
            self.expect('{')?;
            self.block(function.body.insert(Vec::new()))?;
        }
        Ok(function)
    }

    fn block(&mut self, body: &mut Vec<Statement<'a>>) -> Result<()> {
        self.nested(|parser| {
            while !parser.eat('}') {
                parser.statement(body)?;
            }
            Ok(())
        })
    }

    fn statement(&mut self, body: &mut Vec<Statement<'a>>) -> Result<()> {
        match self.lexer.next {
            Token::Mark(';') => _ = self.lexer.take(),
            Token::Mark('{') => {
                self.lexer.take();
                body.push(Statement::Open);
                self.block(body)?;
                body.push(Statement::Close);
            }
            Token::Dotted("reg") => self.registers(body)?,
            Token::Dotted("loc") => body.push(Statement::Location(self.location()?)),
            Token::Dotted("pragma") => self.skip_past(';')?,
            Token::Dotted(word) if Space::named(word).is_some() => {
                body.extend(self.variables(false)?.into_iter().map(|variable| Statement::Variable(variable.into())));
            }
            _ => body.push(self.instruction_or_label()?),
        }
        Ok(())
    }

    fn registers(&mut self, body: &mut Vec<Statement<'a>>) -> Result<()> {
        self.lexer.take();
        let line = self.lexer.line;
        let ty = self.dotted().and_then(Type::named);
        let ty = ty.ok_or_else(|| refusal(line, "only registers of scalar and packed types are modelled"))?;
        if ty.width() < 8 && ty != Type::PRED {
            return Err(refusal(line, "PTX allows no register of under a byte but a predicate"));
        }
        body.extend(self.list(';', |parser| {
            let name = parser.name()?;
            let mut count = None;
            if parser.eat('<') {
                count = Some(parser.count()?);
                parser.expect('>')?;
            }
            Ok(Statement::Register { name, count, ty })
        })?);
        Ok(())
    }

    fn location(&mut self) -> Result<Location> {
        self.lexer.take();
        let location = Location { file: self.count()?, line: self.count()?, column: self.count()? };
        // What follows says where an inlined function was called.
        while self.eat(',') {
            if self.name()? == "function_name" {
                self.name()?;
                self.offset()?;
            } else {
                _ = (self.count()?, self.count()?, self.count()?);
            }
        }
        Ok(location)
    }

    fn instruction_or_label(&mut self) -> Result<Statement<'a>> {
        let line = self.lexer.line;
        let start = self.lexer.start;
        let guard = if self.eat('@') { Some(self.predicate()?) } else { None };
        let opcode = self.name()?;
        if guard.is_none() && self.eat(':') {
            if self.lexer.eat(Token::Dotted("branchtargets")) {
                return Ok(Statement::Targets(opcode, self.list(';', Self::name)?));
            }
            if matches!(self.lexer.next, Token::Dotted("callprototype" | "calltargets")) {
                self.skip_past(';')?;
            }
            return Ok(Statement::Label(opcode));
        }
        self.instructions += 1;
        if self.instructions > MAX_INSTRUCTIONS {
            return Err(refusal(
                line,
                format!("the simulator takes at most {MAX_INSTRUCTIONS} instructions in a module"),
            ));
        }
        let modifiers = Vec::from_iter(std::iter::from_fn(|| self.dotted()));
        let mut operands = Vec::new();
        while self.lexer.next != Token::Mark(';') && (operands.is_empty() || self.eat(',')) {
            let first = self.operand()?;
            operands.push(if self.eat('|') { Operand::Pair([first, self.operand()?].into()) } else { first });
        }
        let span = start..self.lexer.start;
        self.expect(';')?;
        Ok(Statement::Instruction(Instruction { line, span, guard, opcode, modifiers, operands }))
    }

    fn predicate(&mut self) -> Result<Operand<'a>> {
        Ok(if self.eat('!') { Operand::Not(self.name()?) } else { Operand::Name(self.name()?, 0) })
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        match self.lexer.next {
            Token::Mark('!') => self.predicate(),
            Token::Mark(open @ ('{' | '[' | '(')) => {
                self.lexer.take();
                match open {
                    '{' => self.list('}', Self::operand).map(Operand::Vector),
                    '[' => self.list(']', Self::operand).map(Operand::Address),
                    _ => self.list(')', Self::operand).map(Operand::List),
                }
            }
            Token::Name(name) if name != "WARP_SZ" => {
                self.lexer.take();
                Ok(match self.dotted() {
                    Some(component) => Operand::Component(name, component),
                    None if name == "_" => Operand::Sink,
                    None => Operand::Name(name, self.offset()?),
                })
            }
            _ => Ok(match self.product()? {
                Operand::Integer(first) => Operand::Integer(first.wrapping_add_signed(self.offset()?)),
                other => other,
            }),
        }
    }

    /// The sum of the terms that are added to what came before.
    fn offset(&mut self) -> Result<i64> {
        let mut sum = 0_i64;
        while self.eat('+') || self.lexer.next == Token::Mark('-') {
            let Operand::Integer(term) = self.product()? else { return Err(self.expected("an integer before it")) };
            sum = sum.wrapping_add_unsigned(term);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<Operand<'a>> {
        let mut product = self.signed_number()?;
        while self.eat('*') {
            let (Operand::Integer(a), Operand::Integer(b)) = (product, self.signed_number()?) else {
                return Err(self.expected("integers before it"));
            };
            product = Operand::Integer(a.wrapping_mul(b));
        }
        Ok(product)
    }

    fn signed_number(&mut self) -> Result<Operand<'a>> {
        let is_negative = self.eat('-');
        let number = match self.lexer.next {
            Token::Number(text) => literal(text),
            Token::Name("WARP_SZ") => Some(Operand::Integer(32)),
            _ => None,
        };
        let number = number.ok_or_else(|| self.expected("an operand"))?;
        self.lexer.take();
        Ok(match number {
            Operand::Integer(value) if is_negative => Operand::Integer(value.wrapping_neg()),
            Operand::Single(bits) if is_negative => Operand::Single(bits ^ 1 << 31),
            Operand::Double(bits) if is_negative => Operand::Double(bits ^ 1 << 63),
            number => number,
        })
    }
}

fn literal(text: &str) -> Option<Operand<'static>> {
    let integer =
        |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok().map(Operand::Integer);
    match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Operand::Single),
        Some(("0d" | "0D", digits)) => u64::from_str_radix(digits, 16).ok().map(Operand::Double),
        Some(("0x" | "0X", digits)) => integer(digits, 16),
        Some(("0b" | "0B", digits)) => integer(digits, 2),
        _ if text.contains(['.', 'e', 'E']) => text.parse::<f64>().ok().map(|value| Operand::Double(value.to_bits())),
        _ => integer(text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operands(text: &str) -> Vec<Operand<'_>> {
        let body = parse(text).unwrap().functions.remove(0).body.unwrap();
        body.into_iter()
            .flat_map(|it| if let Statement::Instruction(it) = it { it.operands } else { Vec::new() })
            .collect()
    }

    #[test]
    fn an_integer_reads_the_same_in_every_spelling() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let value = rng.u64(..) >> rng.u32(..64);
            let negated = value.wrapping_neg();
            let half = value / 2;
            let text = format!(
                ".func f() {{ x {value}, {value}U, 0x{value:x}, 0X{value:X}U, 0{value:o}, 0b{value:b}, -{negated},
                    {half} * 2 + {}; }}",
                value % 2
            );
            assert_eq!(operands(&text), vec![Operand::Integer(value); 8]);
        }
    }

    #[test]
    fn spaces_and_comments_between_tokens_change_nothing() {
        let tokens =
            ".func f ( ) { @ ! %p ld .global .L2::128B .v2 .f32 { %a , _ } , [ %b + -4 ] , 1.5e-3 , 0f3F800000 ; }";
        let mut rng = fastrand::Rng::with_seed(6);
        let plain = operands(tokens);
        assert_eq!(
            plain[1..3],
            [Operand::Address(vec![Operand::Name("%b", -4)]), Operand::Double(0.0015_f64.to_bits())]
        );
        for _ in 0..200 {
            let gaps = [" ", "\t", "\r\n", "/* } ; é */", " // \"\n"];
            let text: String = tokens.split(' ').flat_map(|token| [token, gaps[rng.usize(..gaps.len())]]).collect();
            assert_eq!(operands(&text), plain);
        }
    }

    #[test]
    fn deep_nesting_is_refused_at_its_line() {
        for opening in [".func f() {\n", ".func f() {\nx ", "\n.global .b8 a[] = "] {
            let report = parse(&(opening.to_owned() + &"{".repeat(100_000))).unwrap_err();
            assert_eq!(report.to_string(), "PTX line 2: the PTX has more than 64 brackets open");
        }
    }
}
