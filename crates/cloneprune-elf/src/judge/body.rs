//! Turns a function's bytes, relocations and unwind data into the core's [`Body`].

use cloneprune_core::machine::{Body, Flow, FunctionId, Handler, Instruction, Reference, Target};
use cloneprune_core::reason::{Reason, Refusal};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Object;
use super::functions::Function;
use super::references::Thing;
use crate::decode::{self, Decoded, Kind, Native, Pointer};
use crate::image::{Image, Place};
use crate::unwind::{Frame, Rule};

const LARGEST_FUNCTION: u64 = 8 << 20;

fn not_understood(detail: impl Into<String>) -> Refusal {
    Refusal::new(Reason::NotUnderstood, detail)
}

/// Whether it is the `adr` of the place just after a `br`, from which AArch64's jump tables count.
pub(crate) fn is_table_base(image: &Image, decoded: &Decoded) -> bool {
    let is_adr = matches!(decoded.native, Native::Aarch64(word) if decode::aarch64::is_adr(word));
    let before = decoded.pointers[0]
        .filter(|_| is_adr)
        .and_then(|pointer| decode::instruction_at(image, pointer.place?.plus(-4)));
    before.is_some_and(|before| before.kind == Kind::IndirectJump)
}

pub(super) fn read(object: &Object, id: FunctionId) -> Result<Body, Refusal> {
    let function = &object.functions[id];
    let bytes = function
        .parts
        .iter()
        .fold(0, |sum, part| part.size.saturating_add(sum));
    if bytes > LARGEST_FUNCTION {
        let detail = format!("has more than {} MiB of code", LARGEST_FUNCTION >> 20);
        return Err(Refusal::new(Reason::TooLarge, detail));
    }
    let mut buffer = object.buffer.borrow_mut();
    let mut parts = buffer.read(object.image, function.runs());
    for (part, decoded) in function.parts.iter().zip(&mut parts) {
        if let Some(recovered) = function
            .recovered
            .as_ref()
            .filter(|found| !found.table_fields.is_empty())
        {
            for one in decoded.iter_mut() {
                if let Some(table) = recovered.table_fields.get(&one.place) {
                    decode::aarch64::point_at(one, *table);
                }
            }
        }
        if decoded.last().map(Decoded::end) != Some(part.end())
            || decoded.iter().any(|one| one.kind == Kind::Invalid)
        {
            return Err(not_understood(
                "holds bytes that are not a known instruction",
            ));
        }
    }

    let count = parts.iter().map(|part| part.len() + 1).sum();
    let mut reader = Reader {
        object,
        function,
        tables: jump_tables(object.image, function)?,
        table_numbers: FxHashMap::default(),
        indices: Vec::with_capacity(count),
        body: Body {
            instructions: Vec::with_capacity(count),
            bytes,
            ..Body::default()
        },
    };
    let kept = reader.number(&parts);
    for (part, decoded) in function.parts.iter().zip(&kept) {
        for decoded in decoded {
            reader.add(decoded)?;
        }
        let address = object.layout.address(part.end());
        reader.body.instructions.push(Instruction {
            flow: Flow::End,
            address,
            ..Instruction::default()
        });
    }
    reader.add_unwinding()?;

    let mut body = reader.body;
    if let Some(facts) = function.facts {
        body.ordered_accesses = facts.ordered_accesses;
        body.traits = facts.traits.clone();
        body.traits.sort_unstable();
    }
    Ok(body)
}

/// From each table's place to its targets.
fn jump_tables(
    image: &Image,
    function: &Function,
) -> Result<FxHashMap<Place, Vec<Place>>, Refusal> {
    if let Some(recovered) = &function.recovered {
        return Ok(recovered.tables.clone());
    }
    let place = |label: &String| {
        image
            .place_named(label)
            .ok_or_else(|| not_understood("has a jump table that cannot be found"))
    };
    let tables = function
        .facts
        .into_iter()
        .flat_map(|facts| &facts.jump_tables);
    tables
        .map(|table| {
            Ok((
                place(&table.label)?,
                table.targets.iter().map(place).collect::<Result<_, _>>()?,
            ))
        })
        .collect()
}

struct Reader<'o, 'a> {
    object: &'o Object<'a>,
    function: &'o Function<'a>,
    tables: FxHashMap<Place, Vec<Place>>,
    table_numbers: FxHashMap<Place, usize>,
    /// By place: each instruction's index, or for padding that of what follows it.
    indices: Vec<(Place, usize)>,
    body: Body,
}

impl Reader<'_, '_> {
    /// Gives each part's instructions without the padding.
    fn number<'d>(&mut self, parts: &'d [&mut [Decoded]]) -> Vec<Vec<&'d Decoded>> {
        // Only inline assembly and patch areas mean their NOPs, and the facts tell of both.
        let all_padding = self.function.facts.is_some_and(|facts| !facts.inline_asm);
        let mut targets = FxHashSet::default();
        if !all_padding {
            let jumps = parts
                .iter()
                .flat_map(|part| &**part)
                .filter(|one| one.direct);
            let destinations = jumps.filter_map(|one| one.pointers[0].as_ref()?.place);
            targets.extend(destinations.filter(|place| place.offset % 8 == 0));
            targets.extend(self.tables.values().flatten());
        }
        let mut kept = Vec::new();
        let mut count = 0;
        let mut ends = Vec::new();
        for part in parts {
            let mut instructions: Vec<&Decoded> = Vec::with_capacity(part.len());
            for run in
                part.chunk_by(|first, second| first.kind == Kind::Nop && second.kind == Kind::Nop)
            {
                let end = run[run.len() - 1].end();
                let unreached = instructions.last().is_some_and(|last| {
                    matches!(last.kind, Kind::Jump | Kind::IndirectJump | Kind::Return)
                });
                let is_padding = run[0].kind == Kind::Nop
                    && run.iter().all(|nop| nop.pointers[0].is_none())
                    && (all_padding
                        || (end.offset % 8 == 0 && (unreached || targets.contains(&end))));
                for decoded in run {
                    self.indices
                        .push((decoded.place, count + instructions.len()));
                    if !is_padding {
                        instructions.push(decoded);
                    }
                }
            }
            ends.extend(
                part.last()
                    .map(|last| (last.end(), count + instructions.len())),
            );
            count += instructions.len() + 1;
            kept.push(instructions);
        }
        // Where one part ends at the start of the other, the instruction there counts.
        self.indices.extend(ends);
        self.indices.sort_by_key(|(place, _)| *place);
        self.indices.dedup_by_key(|(place, _)| *place);
        kept
    }

    fn index_at(&self, place: Option<Place>) -> Result<usize, Refusal> {
        let found = place.and_then(|place| {
            self.indices
                .binary_search_by_key(&place, |(place, _)| *place)
                .ok()
        });
        found
            .map(|found| self.indices[found].1)
            .ok_or_else(|| not_understood("jumps to a place where none of its instructions starts"))
    }

    /// The place, if a jump there stays within the function.
    fn inside(&self, pointer: &Pointer) -> Option<Place> {
        let place = pointer.place?;
        let may_be_rebound = pointer
            .symbol
            .is_some_and(|symbol| !self.object.image.symbol(symbol).local);
        // A label that is never reached may end the function, but there a jump may also be to the next one.
        let at_end = |end| end == place && self.object.functions.entered_at(place).is_none();
        let within = self
            .function
            .parts
            .iter()
            .any(|part| part.holds(place) || at_end(part.end()));
        (within && !may_be_rebound).then_some(place)
    }

    fn add(&mut self, decoded: &Decoded) -> Result<(), Refusal> {
        let is_recursion =
            |place: &Place| decoded.kind == Kind::Call && *place == self.function.parts[0].start;
        let inside = decoded
            .destination()
            .and_then(|pointer| self.inside(&pointer))
            .filter(|place| !is_recursion(place));
        let flow = match (decoded.kind, inside) {
            (Kind::Jump, Some(_)) => Flow::Jump(self.index_at(inside)?),
            (_, Some(_)) => Flow::Branch(self.index_at(inside)?),
            (Kind::Call, None) => Flow::Call,
            (Kind::Jump | Kind::Return, None) => Flow::Leave,
            (Kind::IndirectJump, None) => Flow::Indirect,
            (Kind::Plain | Kind::Nop | Kind::Branch | Kind::Invalid, None) => Flow::Next,
        };
        // It is filled in where it lies, which saves a copy.
        let index = self.body.instructions.len();
        self.body
            .instructions
            .resize_with(index + 1, Instruction::default);
        for (slot, pointer) in decoded.pointers.iter().enumerate() {
            if let (Some(pointer), None) = (pointer, inside) {
                self.body.instructions[index].references[slot] =
                    Some(self.reference(decoded, pointer)?);
            }
        }
        let instruction = &mut self.body.instructions[index];
        instruction.encoding = decoded.encoding;
        instruction.flow = flow;
        instruction.address = self.object.layout.address(decoded.place);
        instruction.vector_bits = decoded.needs(|extension| {
            *self.body.extensions.entry(extension).or_default() += 1;
            instruction.extension = Some(extension);
        });
        Ok(())
    }

    fn reference(&mut self, decoded: &Decoded, pointer: &Pointer) -> Result<Reference, Refusal> {
        let functions = self.object.functions;
        let callee = decoded
            .destination()
            .and_then(|pointer| functions.certain_callee(&pointer));
        let table = pointer
            .place
            .and_then(|place| Some((place, self.tables.get(&place)?)));
        let target = if let Some((function, family)) =
            callee.and_then(|callee| Some((callee, functions[callee].family?)))
        {
            Target::Callee { function, family }
        } else if let Some((place, targets)) = table {
            let number = *self
                .table_numbers
                .entry(place)
                .or_insert(self.body.tables.len());
            if number == self.body.tables.len() {
                let targets = targets.iter().map(|target| self.index_at(Some(*target)));
                self.body.tables.push(targets.collect::<Result<_, _>>()?);
            }
            Target::Table(number)
        } else if !self.tables.is_empty() && is_table_base(self.object.image, decoded) {
            Target::TableBase(self.index_at(pointer.place)?)
        } else {
            self.object.tokens.target(pointer)
        };
        // Whether a call needs a relocation depends only on the sections of its two ends.
        let relocation = if decoded.direct && !pointer.through_slot {
            0
        } else {
            pointer.relocation.0
        };
        Ok(Reference { relocation, target })
    }

    fn add_unwinding(&mut self) -> Result<(), Refusal> {
        let Object {
            layout,
            unwinding,
            tokens,
            ..
        } = self.object;
        let mut operations = Vec::new();
        let mut first = 0;
        for part in &self.function.parts {
            let frame = unwinding.frame(layout, layout.address(part.start));
            let frame = frame.map_err(|_| not_understood("has unwind data that cannot be read"))?;
            let rest = &self.body.instructions[first..];
            let last = first
                + rest
                    .iter()
                    .take_while(|instruction| instruction.flow != Flow::End)
                    .count();
            let personality = frame.as_ref().map(|frame| frame.personality.clone());
            if first == 0 {
                self.body.personality = tokens.of(Thing::Personality(
                    personality.clone(),
                    self.function.variant_convention,
                ));
            }
            operations.extend(personality.map(|personality| (first, Rule::Other(personality))));
            if let Some(frame) = frame {
                self.add_handlers(&frame, first..last)?;
                let instructions = &self.body.instructions[first..last];
                operations.extend(frame.operations.into_iter().map(|(address, operation)| {
                    (
                        first
                            + instructions
                                .partition_point(|instruction| instruction.address < address),
                        operation,
                    )
                }));
            }
            first = last + 1;
        }
        self.body.frame = tokens.of(Thing::Frame(operations));
        Ok(())
    }

    fn add_handlers(&mut self, frame: &Frame, part: std::ops::Range<usize>) -> Result<(), Refusal> {
        let Some(sites) = &frame.call_sites else {
            return Ok(());
        };
        let Object { layout, tokens, .. } = self.object;
        let terminate = Handler {
            landing_pad: None,
            actions: tokens.of(Thing::Terminate),
        };
        self.body.instructions[part.clone()]
            .iter_mut()
            .for_each(|instruction| instruction.handler = terminate);
        for site in sites {
            let landing_pad = site
                .landing_pad
                .map(|pad| self.index_at(layout.place(pad)))
                .transpose()?;
            let handler = match landing_pad {
                Some(_) => Handler {
                    landing_pad,
                    actions: tokens.of(Thing::Actions(site.actions.clone())),
                },
                None => Handler::default(),
            };
            let instructions = &mut self.body.instructions[part.clone()];
            let start = instructions
                .partition_point(|instruction| instruction.address < site.addresses.start);
            let covered = instructions[start..]
                .iter_mut()
                .take_while(|instruction| instruction.address < site.addresses.end);
            covered.for_each(|instruction| instruction.handler = handler);
        }
        Ok(())
    }
}
