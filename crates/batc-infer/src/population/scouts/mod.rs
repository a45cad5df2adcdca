//! Scouts: a few samples that stay where the belief has been, in case the readings turn back.
//!
//! Resampling throws away a mode once the readings have all but ruled it out, and nothing that is
//! left can show that later readings favour it again. Scouts travel beside one island, their host,
//! in parties that never compete with each other. If the host is right, no party predicts a stretch
//! of readings far better than it does. One that does casts doubt on the belief.
//!
//! Most beliefs soon forget where they began. The parties then rejoin the host, and rest.

mod parties;

use batc_passes::LOG_WEIGHT;
use serde::{Deserialize, Serialize};

use super::particles::Particles;
use super::{Pass, Program};
use crate::MoveId;
use crate::engine::CompiledReadout;
use crate::tally::Doubt;
use parties::{Parties, Record};

/// Fewer samples than this are not worth the scouts' cost.
pub const FEWEST_TO_SCOUT_FOR: u64 = 4096;
/// A review comes after this many readings, or sooner if a scout gains this much.
const LONGEST_WATCH: u32 = 8;
const SUDDEN_GAIN: f64 = 4.0;
/// At the first few reviews whose numbers are powers of two, the host gives up some samples.
const LAST_RECRUITING: u32 = 8;
/// The log of a ratio of likelihoods that chance seldom gives in one stretch.
const BEYOND_CHANCE: f64 = 6.5;
/// A party may lag by this much, and by a multiple of its best gain, and still matter. Parties
/// are crude, so they lag by more than their modes do.
const SLACK: f64 = 7.0;
const LAG_OF_A_SUSPECT: f64 = 4.0;
const LAG_OF_A_RIVAL: f64 = 0.25;
/// A rival is further from the host than this many of its standard deviations.
const RIVAL_DISTANCE: f64 = 6.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Scouts {
    patrol: Option<Patrol>,
    /// Whether a new kind of noise has come since the last patrol, and may have made new modes.
    is_due: bool,
    /// For each move, whether it has drawn before.
    has_drawn: Vec<bool>,
    /// The columns that hold the state.
    columns: Vec<u32>,
    seed: u64,
    patrols: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Patrol {
    parties: Parties,
    reviews: u32,
    /// Since the last review.
    readings: u32,
    /// The host's own log weight at the last review.
    mark: f64,
    is_suspicious: bool,
    rival: Option<usize>,
}

impl Scouts {
    pub fn new(seed: u64) -> Self {
        Self {
            patrol: None,
            is_due: false,
            has_drawn: Vec::new(),
            columns: Vec::new(),
            seed,
            patrols: 0,
        }
    }

    /// Takes note of a move of the prior, in which the host goes alone.
    pub fn skip(&mut self, program: Program, id: MoveId) {
        self.is_due |= self.is_new_noise(program, id);
        self.note_columns(program, id);
    }

    /// Takes the move that the host is about to.
    pub fn go_ahead(&mut self, program: Program, host: &Particles, id: MoveId, arguments: &[f64]) {
        let step = &program.moves[id.index()];
        let is_new = self.is_new_noise(program, id);
        self.is_due |= is_new;
        if self.patrol.is_none() && self.is_due && step.summary.weighs {
            self.patrols += 1;
            let parties = Parties::from_host(host, &self.columns, self.seed, self.patrols);
            self.patrol = Some(Patrol::new(parties, host));
        }
        if let Some(Patrol { parties, .. }) = &mut self.patrol {
            if step.summary.noises > 0 && !is_new {
                parties.form(&self.columns);
            }
            parties.particles.apply_presets(program);
            for stage in &step.stages {
                let pass = Pass { stage, arguments };
                parties.particles.explore(&stage.code, pass);
            }
        }
        self.note_columns(program, id);
        if let Some(Patrol { parties, .. }) = self.patrol.as_mut().filter(|_| is_new) {
            parties.follow_leaders(&self.columns);
        }
    }

    /// Compares them with the host, which has taken a reading.
    pub fn compare(&mut self, host: &mut Particles) {
        let Some(patrol) = &mut self.patrol else {
            return;
        };
        if patrol.is_due_a_review(host) && !patrol.review(host, &self.columns) {
            (self.patrol, self.is_due) = (None, false);
        }
    }

    pub fn doubt(&mut self, program: Program, readout: &CompiledReadout) -> Doubt {
        match &mut self.patrol {
            Some(Patrol {
                parties,
                rival: Some(rival),
                ..
            }) => Doubt::Rival(parties.answers(program, readout, *rival)),
            Some(patrol) if patrol.is_suspicious => Doubt::Slight,
            _ => Doubt::None,
        }
    }

    fn is_new_noise(&mut self, program: Program, id: MoveId) -> bool {
        if self.has_drawn.len() <= id.index() {
            self.has_drawn.resize(program.moves.len(), false);
        }
        let draws = program.moves[id.index()].summary.noises > 0;
        draws && !std::mem::replace(&mut self.has_drawn[id.index()], true)
    }

    fn note_columns(&mut self, program: Program, id: MoveId) {
        if let Some(last) = program.moves[id.index()].stages.last() {
            last.plan.columns[..].clone_into(&mut self.columns);
        }
    }
}

impl Patrol {
    fn new(parties: Parties, host: &Particles) -> Self {
        Self {
            parties,
            reviews: 0,
            readings: 0,
            mark: host.rough_own_log_mass(),
            is_suspicious: false,
            rival: None,
        }
    }

    fn is_due_a_review(&mut self, host: &Particles) -> bool {
        self.readings += 1;
        let best = || self.parties.particles.memory.column_max(LOG_WEIGHT);
        self.readings >= LONGEST_WATCH
            || host.ledger.due.is_some()
            || best() - (host.rough_own_log_mass() - self.mark) > SUDDEN_GAIN
    }

    /// Says whether the patrol should go on.
    fn review(&mut self, host: &mut Particles, columns: &[u32]) -> bool {
        let mark = std::mem::replace(&mut self.mark, host.rough_own_log_mass());
        self.parties.score(self.mark - mark, columns);
        (self.reviews, self.readings) = (self.reviews.saturating_add(1), 0);
        self.judge(host, columns);
        if self.reviews <= LAST_RECRUITING && self.reviews.is_power_of_two() {
            let intake = self.reviews.ilog2() as usize;
            self.parties.recruit(host, columns, intake);
        }
        !(self.reviews.is_multiple_of(LAST_RECRUITING) && self.parties.have_rejoined(host, columns))
    }

    fn judge(&mut self, host: &mut Particles, columns: &[u32]) {
        // Each further stretch of readings is one more chance.
        let bar = BEYOND_CHANCE + 0.5 * f64::from(self.reviews).ln();
        let matters =
            |it: &Record, lag: f64| it.best_gain > bar && it.lag < SLACK + lag * it.best_gain;
        let records = &self.parties.records;
        let suspects = records.iter().filter(|it| matters(it, LAG_OF_A_SUSPECT));
        let odds: f64 = suspects.map(|it| (it.best_gain - bar).exp()).sum();
        self.is_suspicious = odds > records.len() as f64;
        self.rival = None;
        if self.is_suspicious {
            let distances = self.parties.distances(host, columns);
            let is_rival = |&it: &usize| {
                matters(&records[it], LAG_OF_A_RIVAL) && distances[it] > RIVAL_DISTANCE
            };
            let rivals = (0..records.len()).filter(is_rival);
            self.rival = rivals.min_by(|&a, &b| records[a].lag.total_cmp(&records[b].lag));
        }
    }
}
