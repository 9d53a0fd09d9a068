//! Plain loads and stores of one register or a pair.

use cloneprune_core::machine::{Nature, Operation, Span, Step};

use super::{Lifter, RA, RD, RN};
use crate::decode::aarch64::signed_bits;

#[derive(Clone, Copy)]
enum Access {
    Store,
    Load,
    /// Extends the sign to so many bytes.
    SignedLoad(usize),
}

/// When the base register takes the displacement.
#[derive(Clone, Copy, PartialEq)]
enum Update {
    Never,
    Before,
    After,
}

impl Lifter<'_> {
    pub fn memory(&mut self) -> Option<()> {
        match self.bits(28, 2) {
            0b10 => self.pair(),
            0b11 => self.single(),
            _ => None,
        }
    }

    fn is_vector(&self) -> bool {
        self.bit(26)
    }

    fn pair(&mut self) -> Option<()> {
        let plain = if self.bit(22) {
            Access::Load
        } else {
            Access::Store
        };
        let (access, size) = match (self.is_vector(), self.bits(30, 2)) {
            (true, width @ 0..=2) => (plain, 4 << width),
            (false, 0) => (plain, 4),
            (false, 1) if self.bit(22) => (Access::SignedLoad(8), 4),
            (false, 2) => (plain, 8),
            _ => return None,
        };
        let update = match self.bits(23, 2) {
            0b01 => Update::After,
            0b10 => Update::Never,
            0b11 => Update::Before,
            _ => return None,
        };
        let displacement = signed_bits(self.word, 15, 7) * size as i64;
        self.displaced(&[RD, RA], access, size, displacement, update);
        Some(())
    }

    fn single(&mut self) -> Option<()> {
        let scale = if self.is_vector() && self.bit(23) {
            4
        } else {
            self.bits(30, 2)
        };
        let access = match (self.is_vector(), self.bits(22, 2), scale) {
            (true, 0b00 | 0b10, _) | (false, 0b00, _) => Access::Store,
            (true, ..) | (false, 0b01, _) => Access::Load,
            (false, 0b10, 0..=2) => Access::SignedLoad(8),
            (false, 0b11, 0..=1) => Access::SignedLoad(4),
            _ => return None,
        };
        let (size, base) = (1 << scale, self.read_or_sp(RN, 8));
        let unscaled = signed_bits(self.word, 12, 9);
        match (self.bit(24), self.bit(21), self.bits(10, 2)) {
            (true, ..) => match self.site.reference(self.work, 0, 8) {
                Some(low_bits) => {
                    let address = self.work.add(base, low_bits);
                    self.access(RD, access, size, address);
                }
                None => self.displaced(
                    &[RD],
                    access,
                    size,
                    i64::from(self.bits(10, 12)) << scale,
                    Update::Never,
                ),
            },
            (false, false, 0b00) => self.displaced(&[RD], access, size, unscaled, Update::Never),
            (false, false, 0b01) => self.displaced(&[RD], access, size, unscaled, Update::After),
            (false, false, 0b11) => self.displaced(&[RD], access, size, unscaled, Update::Before),
            (false, true, 0b10) => {
                let index = self.extended_operand(8, self.bits(12, 1) * scale);
                let address = self.work.add(base, index);
                self.access(RD, access, size, address);
            }
            _ => return None,
        }
        Some(())
    }

    /// Registers that lie one after the other in memory.
    fn displaced(
        &mut self,
        fields: &[u32],
        access: Access,
        size: usize,
        displacement: i64,
        update: Update,
    ) {
        // A load may overwrite the base.
        let base = self.work.offset(self.read_or_sp(RN, 8), 0);
        let start = if update == Update::After {
            0
        } else {
            displacement
        };
        for (field, index) in fields.iter().zip(0..) {
            let address = self.work.offset(base, start + index * size as i64);
            self.access(*field, access, size, address);
        }
        if update != Update::Never {
            let moved = self.work.offset(base, displacement);
            self.write_or_sp(RN, moved);
        }
    }

    fn access(&mut self, field: u32, access: Access, size: usize, address: Span) {
        if let Access::Store = access {
            let value = if self.is_vector() {
                self.vector_register(field).low(size)
            } else {
                self.read(field, size)
            };
            return self.work.push(Step::Store {
                address,
                value,
                alignment: 1,
            });
        }
        let constant = self.site.reads_constant();
        let mut value = self.work.produce(size, |to| Step::Load {
            to,
            address,
            alignment: 1,
            constant,
        });
        if let Access::SignedLoad(bytes) = access {
            value = self.compute(
                bytes,
                Operation::new("extend sign", 0),
                &[value],
                false,
                Nature::Incidental,
            );
        }
        if self.is_vector() {
            self.write_whole(self.vector_register(field), value)
        } else {
            self.write(field, value)
        }
    }
}
