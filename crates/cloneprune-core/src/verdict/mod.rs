//! Decides which versions of a function can go, and which version takes each one's place.
//!
//! Versions are taken from the least demanding up, the default first. Each goes if a version that stays is
//! proven equal to it and runs on all of its CPUs; otherwise it stays. So the same input always keeps the same
//! versions, and `same_as` never names one that goes.

mod doubt;
mod explain;
mod proof;

use rustc_hash::FxHashSet;

use crate::group::{Group, Verdict};
use crate::machine::{Body, FunctionId, Work};
use crate::reason::{Reason, Refusal};
use crate::source::SourceLine;
use proof::{ProvenEqual, Prover};

/// Proofs go pair by pair, so once more versions of a group stay, further ones are only tested for identity
/// with this many.
const MOST_RIVALS: usize = 64;

/// Each round may find more callers that stay. After this many, every caller is taken to stay.
const MOST_HOPEFUL_ROUNDS: usize = 8;

/// What a function's direct callers were compiled to expect of it.
#[derive(Clone, Debug, Default)]
pub struct Promise {
    /// The only registers that it changes, as a bit set. `None` for those that the ABI allows.
    pub clobbers: Option<Vec<u64>>,
    /// The stack alignment that is enough for it. `None` for the ABI's.
    pub stack_boundary: Option<u32>,
}

impl Promise {
    fn keeps(&self, made: &Self) -> bool {
        let registers = match (&self.clobbers, &made.clobbers) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(ours), Some(theirs)) => {
                ours.len() == theirs.len()
                    && ours
                        .iter()
                        .zip(theirs)
                        .all(|(ours, theirs)| ours & !theirs == 0)
            }
        };
        let stack = made
            .stack_boundary
            .is_none_or(|theirs| self.stack_boundary.is_some_and(|ours| ours <= theirs));
        registers && stack
    }
}

/// The decoded file that holds the versions.
pub trait Program {
    fn function(&self, symbol: &str) -> Option<FunctionId>;
    fn body(&self, function: FunctionId) -> Result<Body, Refusal>;
    /// `None` where only an identical body can be trusted to behave alike.
    fn work(&self, function: FunctionId, body: &Body) -> Option<Work>;
    /// Why a version of this group must stay, whatever it equals.
    fn pinned(&self, function: FunctionId, group: &Group) -> Option<String>;
    /// Whether the compiler has told what the code does not show, such as which registers hold arguments.
    fn has_facts(&self) -> bool;
    /// Whether what an instruction refers to could be one of several copies that the compiler made.
    fn may_refer_to_copy(&self, body: &Body, instruction: usize) -> bool;
    /// The functions that call it by name, itself aside.
    fn callers(&self, function: FunctionId) -> Vec<FunctionId>;
    fn promise(&self, function: FunctionId) -> Promise;
    /// An instruction as assembly, without addresses.
    fn text(&self, body: &Body, instruction: usize) -> String;
    fn line(&self, body: &Body, instruction: usize) -> Option<SourceLine>;
}

/// For each group, a verdict for each version.
pub fn decide(program: &dyn Program, groups: &[Group], listings: bool) -> Vec<Vec<Verdict>> {
    let mut judge = Judge {
        program,
        prover: Prover::new(program),
        relied_on: FxHashSet::default(),
        listings,
    };
    let mut rulings: Vec<_> = groups.iter().map(|group| judge.rule(group)).collect();

    // Breaking a promise to a caller is harmless if that caller goes too, which is known only now.
    for round in 0.. {
        let removed = rulings.iter().flat_map(|ruling| &ruling.removed);
        let gone: FxHashSet<_> = removed
            .filter(|_| round < MOST_HOPEFUL_ROUNDS)
            .map(|(function, _)| *function)
            .collect();
        let mut settled = true;
        for (group, ruling) in groups.iter().zip(&mut rulings) {
            let before = judge.relied_on.len();
            for &(function, promise_kept) in &ruling.removed {
                if !promise_kept
                    && program
                        .callers(function)
                        .iter()
                        .any(|caller| !gone.contains(caller))
                {
                    judge.relied_on.insert(function);
                }
            }
            if judge.relied_on.len() > before {
                *ruling = judge.rule(group);
                settled = false;
            }
        }
        if settled {
            break;
        }
    }
    rulings.into_iter().map(|ruling| ruling.verdicts).collect()
}

struct Judge<'a> {
    program: &'a dyn Program,
    prover: Prover<'a>,
    /// Versions that a function that stays calls directly.
    relied_on: FxHashSet<FunctionId>,
    listings: bool,
}

struct Ruling {
    verdicts: Vec<Verdict>,
    /// Each with whether its survivor keeps its promise.
    removed: Vec<(FunctionId, bool)>,
}

/// A version that could be decoded.
#[derive(Clone, Copy)]
struct Candidate {
    index: usize,
    function: FunctionId,
    /// The first version that is identical to it, whose proofs hold for it too.
    twin: FunctionId,
}

impl Judge<'_> {
    fn rule(&mut self, group: &Group) -> Ruling {
        let (mut verdicts, candidates) = self.read(group);
        let mut removed = Vec::new();
        let mut staying: Vec<Candidate> = Vec::new();
        for version in candidates {
            let verdict = &mut verdicts[version.index];
            if version.index != 0 {
                match self.find_survivor(group, version, &staying) {
                    Ok((survivor, proof)) => {
                        remove(verdict, group, survivor.index, proof);
                        removed.push((
                            version.function,
                            self.keeps_promise(survivor, version, proof),
                        ));
                        continue;
                    }
                    Err(Some(obstacle)) => {
                        (verdict.reason, verdict.detail) = (Reason::NotRemovable, obstacle)
                    }
                    Err(None) if staying.len() > MOST_RIVALS => {
                        verdict.reason = Reason::TooLarge;
                        verdict.detail = format!(
                            "more than {MOST_RIVALS} versions stay, and it is identical to none of the first"
                        );
                    }
                    Err(None) if self.doubt(group, version, &staying, verdict) => {}
                    Err(None) => {
                        let default = staying.first().filter(|first| first.index == 0);
                        let default = default.map(|default| default.function);
                        explain::kept(&mut self.prover, default, version.function, verdict);
                    }
                }
            }
            staying.push(version);
        }
        self.prover.forget_bodies();
        Ruling { verdicts, removed }
    }

    /// Verdicts that keep every version, and the candidates from the least demanding up.
    fn read(&mut self, group: &Group) -> (Vec<Verdict>, Vec<Candidate>) {
        let mut verdicts = Vec::new();
        let mut ranked = Vec::new();
        for (index, version) in group.versions.iter().enumerate() {
            let mut verdict = Verdict::kept(Reason::Default, Reason::Default.summary());
            let missing = || Refusal::new(Reason::NotUnderstood, "its code is not in this file");
            let function = self.program.function(&version.symbol).ok_or_else(missing);
            match function.and_then(|function| Ok((function, self.prover.body(function)?))) {
                Ok((function, body)) => {
                    verdict.bytes = Some(body.bytes);
                    verdict.extensions = body
                        .extensions
                        .keys()
                        .map(|name| (*name).to_owned())
                        .collect();
                    if self.listings {
                        verdict.listing = explain::listing(self.program, &body);
                    }
                    let allowed: u32 = version.isa.0.iter().map(|word| word.count_ones()).sum();
                    let used: u32 = body.extensions.values().sum();
                    ranked.push((index != 0, allowed, used, index, function));
                }
                Err(refusal) if index != 0 => {
                    (verdict.reason, verdict.detail) = (refusal.reason, refusal.detail)
                }
                Err(_) => {}
            }
            verdicts.push(verdict);
        }
        ranked.sort_unstable();

        let mut candidates = Vec::new();
        let mut distinct = Vec::new();
        for (.., index, function) in ranked {
            let twin = distinct
                .iter()
                .copied()
                .find(|earlier| self.prover.are_identical(*earlier, function));
            if twin.is_none() && distinct.len() < MOST_RIVALS {
                distinct.push(function);
            }
            candidates.push(Candidate {
                index,
                function,
                twin: twin.unwrap_or(function),
            });
        }
        (verdicts, candidates)
    }

    /// Fails with the obstacle, if the version equals one that stays and yet must stay too.
    fn find_survivor(
        &mut self,
        group: &Group,
        version: Candidate,
        staying: &[Candidate],
    ) -> Result<(Candidate, ProvenEqual), Option<String>> {
        let mut obstacle = None;
        let is_crowded = staying.len() > MOST_RIVALS;
        let rivals = staying.iter().take(MOST_RIVALS);
        for &survivor in rivals.filter(|rival| !is_crowded || rival.twin == version.twin) {
            let Ok(proof) = self.prover.prove(survivor.twin, version.twin) else {
                continue;
            };
            let [ours, theirs] =
                [survivor, version].map(|candidate| &group.versions[candidate.index]);
            // Even the default may need more than a version: `arch=` drops what the command line has added.
            let runs_there = ours.isa.is_subset_of(&theirs.isa)
                || proof.needs_no_more()
                || (survivor.index == 0
                    && ours.isa.0.is_empty()
                    && self.uses_no_other_extension(survivor, version));
            let problem = if let Some(pinned) = self.program.pinned(version.function, group) {
                pinned
            } else if survivor.function == version.function {
                "the two share their code already".to_owned()
            } else if !runs_there {
                "its CPUs may lack instructions that that one uses".to_owned()
            } else if self.relied_on.contains(&version.function)
                && !self.keeps_promise(survivor, version, proof)
            {
                let rely = if self.program.has_facts() {
                    "rely"
                } else {
                    "may rely"
                };
                format!(
                    "its direct callers {rely} on the registers that it spares, or on its stack alignment"
                )
            } else {
                return Ok((survivor, proof));
            };
            obstacle.get_or_insert_with(|| format!("equals {}, but {problem}", ours.target));
        }
        Err(obstacle)
    }

    /// Whether only the lack of facts may keep the version, which its verdict then says.
    fn doubt(
        &mut self,
        group: &Group,
        version: Candidate,
        staying: &[Candidate],
        verdict: &mut Verdict,
    ) -> bool {
        let mut others = staying.iter().filter(|_| !self.program.has_facts());
        let found = others.find_map(|other| {
            Some((
                other.index,
                doubt::between(&mut self.prover, [other.twin, version.twin])?,
            ))
        });
        if let Some((other, why)) = found {
            verdict.reason = Reason::CannotTell;
            verdict.detail = format!("it may equal {}, but {why}", group.versions[other].target);
        }
        found.is_some()
    }

    fn uses_no_other_extension(&mut self, survivor: Candidate, version: Candidate) -> bool {
        let [Ok(ours), Ok(theirs)] = [survivor, version].map(|one| self.prover.body(one.function))
        else {
            return false;
        };
        ours.extensions
            .keys()
            .all(|name| theirs.extensions.contains_key(name))
    }

    fn keeps_promise(&self, survivor: Candidate, version: Candidate, proof: ProvenEqual) -> bool {
        proof.is_identical()
            || (self.program.has_facts()
                && (self.program.promise(survivor.function))
                    .keeps(&self.program.promise(version.function)))
    }
}

/// The only place that gives a version up, and it takes a proof.
fn remove(verdict: &mut Verdict, group: &Group, survivor: usize, proof: ProvenEqual) {
    let target = &group.versions[survivor].target;
    verdict.same_as = Some(survivor);
    (verdict.reason, verdict.detail) = if proof.is_identical() {
        (
            Reason::Identical,
            format!("the same instructions as {target}"),
        )
    } else {
        (
            Reason::SameWork,
            format!("the same work as {target}, in other registers, order or spelling"),
        )
    };
}
