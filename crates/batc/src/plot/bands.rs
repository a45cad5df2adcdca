//! Means and bands over time, in memory that does not grow with the time.

use super::panel::{ACROSS, Anchor, COLOURS, Panel, UP, dot, page, text};
use super::scale::Scale;
use crate::{Estimate, Question, Row};

/// At this many spans, about two for each pixel, neighbours are merged.
const MOST_SPANS: usize = 1280;

/// Collects the rows of a tracking, and draws a panel for each question.
#[derive(Clone, Debug)]
pub struct TrackPlot {
    questions: Vec<Question>,
    all: Vec<Series>,
    /// Whether there were more series than colours.
    has_more: bool,
}

#[derive(Clone, Debug)]
struct Series {
    name: Option<String>,
    /// For each question.
    spans: Vec<Vec<Span>>,
    rows_per_span: usize,
}

/// Consecutive answers to one question.
#[derive(Clone, Copy, Debug)]
struct Span {
    rows: usize,
    step: f64,
    mean: f64,
    low: f64,
    high: f64,
}

impl TrackPlot {
    /// An empty plot of the answers to these questions.
    pub fn new(questions: &[Question]) -> Self {
        Self {
            questions: questions.to_vec(),
            all: Vec::new(),
            has_more: false,
        }
    }

    /// Takes the next row. Only the first seven series are drawn.
    pub fn add(&mut self, row: Row) {
        let known = self
            .all
            .iter()
            .position(|it| it.name.as_deref() == row.series);
        if known.is_none() && self.all.len() < COLOURS.len() {
            self.all.push(Series {
                name: row.series.map(str::to_owned),
                spans: vec![Vec::new(); self.questions.len()],
                rows_per_span: 1,
            });
            return self.add(row);
        }
        match known {
            Some(index) => self.all[index].add(row),
            None => self.has_more = true,
        }
    }

    /// The figure.
    pub fn to_svg(&self) -> String {
        page((0..self.questions.len()).map(|it| self.panel(it)).collect())
    }

    fn panel(&self, index: usize) -> Panel {
        let question = &self.questions[index];
        let spans = || self.all.iter().flat_map(|it| &it.spans[index]);
        let x = Scale::new(hull(spans().map(|it| (it.step, it.step))), ACROSS);
        let (heights, note) = match question {
            Question::Bel(_) => ((0.0, 1.0), "probability"),
            Question::Expect(_) => (hull(spans().map(|it| (it.low, it.high))), "mean ± 2 sd"),
        };
        let y = Scale::new(heights, UP).padded(0.04);
        let mut panel = Panel::new(question.text(), x, y, 1.0);
        panel.note(note);
        for (series, colour) in self.all.iter().zip(COLOURS) {
            draw(&mut panel, &series.spans[index], colour);
        }
        panel.name_x(if self.has_more {
            "step (the first seven series)"
        } else {
            "step"
        });
        let names = self.all.iter().filter_map(|it| it.name.as_deref());
        for (line, (name, colour)) in (0..).zip(names.zip(COLOURS)) {
            let place = (ACROSS.1 + 6.0, UP.1 + 12.0 + 16.0 * f64::from(line));
            panel.add(text(name, place, Anchor::Start, colour));
        }
        panel
    }
}

fn hull(ranges: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    let empty = (f64::INFINITY, f64::NEG_INFINITY);
    ranges.fold(empty, |hull, it| (hull.0.min(it.0), hull.1.max(it.1)))
}

fn draw(panel: &mut Panel, spans: &[Span], colour: &str) {
    let upper = spans.iter().map(|it| (it.step, it.high));
    let lower = spans.iter().rev().map(|it| (it.step, it.low));
    panel.area(upper.chain(lower), colour);
    panel.curve(spans.iter().map(|it| (it.step, it.mean)), colour);
    if let [only] = spans {
        let place = (panel.x.place(only.step), panel.y.place(only.mean));
        panel.add(dot(place, 3.0, colour));
    }
}

impl Series {
    fn add(&mut self, row: Row) {
        for (spans, estimate) in self.spans.iter_mut().zip(&row.answer.results) {
            let span = Span::new(row.step, estimate);
            match spans.last_mut() {
                Some(last) if last.rows < self.rows_per_span => *last = last.join(span),
                _ => spans.push(span),
            }
        }
        if self.spans.first().is_some_and(|it| it.len() == MOST_SPANS) {
            self.rows_per_span *= 2;
            for spans in &mut self.spans {
                *spans = spans.chunks(2).map(|it| it[0].join(it[1])).collect();
            }
        }
    }
}

impl Span {
    /// A probability's band is its sampling error.
    fn new(step: usize, estimate: &Estimate) -> Self {
        let reach = 2.0 * estimate.sd.unwrap_or(estimate.std_error);
        Self {
            rows: 1,
            step: step as f64,
            mean: estimate.value,
            low: estimate.range.map_or(estimate.value, |it| it.low) - reach,
            high: estimate.range.map_or(estimate.value, |it| it.high) + reach,
        }
    }

    /// The band covers both, so no excursion is lost.
    fn join(self, later: Self) -> Self {
        let rows = self.rows + later.rows;
        let share = later.rows as f64 / rows as f64;
        Self {
            rows,
            step: self.step + share * (later.step - self.step),
            mean: self.mean + share * (later.mean - self.mean),
            low: self.low.min(later.low),
            high: self.high.max(later.high),
        }
    }
}
