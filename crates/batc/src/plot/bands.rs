//! Means and bands over time, in memory that does not grow with the time.

use super::panel::{ACROSS, COLOURS, Panel, UP, dot, page};
use super::scale::Scale;
use crate::{Estimate, Question, Row, Rows};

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
    bands: Vec<Band>,
}

#[derive(Clone, Debug)]
struct Band {
    spans: Vec<Span>,
    rows_per_span: usize,
}

/// Consecutive answers to one question.
#[derive(Clone, Copy, Debug)]
struct Span {
    rows: usize,
    /// Summed over the rows.
    steps: f64,
    means: f64,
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
        for (band, estimate) in self
            .bands_of(row.series)
            .iter_mut()
            .zip(&row.answer.results)
        {
            band.extend([Span::of(row.step, estimate)].into_iter());
        }
    }

    /// Takes the next rows.
    pub fn add_all(&mut self, rows: &Rows) {
        for (question, band) in self.bands_of(rows.series()).iter_mut().enumerate() {
            let numbers = rows.values(question).zip(rows.sds(question));
            let span = |(step, (mean, sd))| Span::new(step, mean, (mean, mean), sd);
            band.extend(rows.steps().zip(numbers).map(span));
        }
    }

    /// None for a series that is not drawn.
    fn bands_of(&mut self, series: Option<&str>) -> &mut [Band] {
        let known = self.all.iter().position(|it| it.name.as_deref() == series);
        let index = known.unwrap_or(self.all.len());
        if index == COLOURS.len() {
            self.has_more = true;
            return &mut [];
        }
        if known.is_none() {
            let empty = Band {
                spans: Vec::new(),
                rows_per_span: 1,
            };
            self.all.push(Series {
                name: series.map(str::to_owned),
                bands: vec![empty; self.questions.len()],
            });
        }
        &mut self.all[index].bands
    }

    /// The figure.
    pub fn to_svg(&self) -> String {
        page((0..self.questions.len()).map(|it| self.panel(it)).collect())
    }

    fn panel(&self, index: usize) -> Panel {
        let question = &self.questions[index];
        let spans = || self.all.iter().flat_map(|it| &it.bands[index].spans);
        let x = Scale::new(hull(spans().map(|it| (it.step(), it.step()))), ACROSS);
        let (heights, note) = match question {
            Question::Bel(_) => ((0.0, 1.0), "probability"),
            Question::Expect(_) => (hull(spans().map(|it| (it.low, it.high))), "mean ± 2 sd"),
        };
        let y = Scale::new(heights, UP).padded(0.04);
        let mut panel = Panel::new(question.text(), note, x, y, 1.0);
        for (series, colour) in self.all.iter().zip(COLOURS) {
            draw(&mut panel, &series.bands[index].spans, colour);
        }
        panel.name_x(if self.has_more {
            "step (the first seven series)"
        } else {
            "step"
        });
        let names = self.all.iter().filter_map(|it| it.name.as_deref());
        for (line, (name, colour)) in (0..).zip(names.zip(COLOURS)) {
            panel.name_series(line, name, colour);
        }
        panel
    }
}

fn hull(ranges: impl Iterator<Item = (f64, f64)>) -> (f64, f64) {
    let empty = (f64::INFINITY, f64::NEG_INFINITY);
    ranges.fold(empty, |hull, it| (hull.0.min(it.0), hull.1.max(it.1)))
}

fn draw(panel: &mut Panel, spans: &[Span], colour: &str) {
    let upper = spans.iter().map(|it| (it.step(), it.high));
    let lower = spans.iter().rev().map(|it| (it.step(), it.low));
    panel.area(upper.chain(lower), colour);
    panel.curve(spans.iter().map(|it| (it.step(), it.mean())), colour);
    if let [only] = spans {
        let place = (panel.x.place(only.step()), panel.y.place(only.mean()));
        panel.add(dot(place, 3.0, colour));
    }
}

impl Band {
    fn extend(&mut self, mut rows: impl Iterator<Item = Span>) {
        loop {
            if let Some(last) = self.spans.last_mut() {
                let room = self.rows_per_span.saturating_sub(last.rows);
                *last = rows.by_ref().take(room).fold(*last, Span::join);
            }
            let Some(next) = rows.next() else {
                return;
            };
            if self.spans.len() == MOST_SPANS {
                self.rows_per_span *= 2;
                self.spans = self.spans.chunks(2).map(|it| it[0].join(it[1])).collect();
            }
            self.spans.push(next);
        }
    }
}

impl Span {
    /// A probability's band is its sampling error.
    fn of(step: usize, estimate: &Estimate) -> Self {
        let value = estimate.value;
        let range = estimate
            .range
            .map_or((value, value), |it| (it.low, it.high));
        Self::new(
            step,
            value,
            range,
            estimate.sd.unwrap_or(estimate.std_error),
        )
    }

    #[inline]
    fn new(step: usize, mean: f64, (low, high): (f64, f64), spread: f64) -> Self {
        Self {
            rows: 1,
            steps: step as f64,
            means: mean,
            low: low - 2.0 * spread,
            high: high + 2.0 * spread,
        }
    }

    fn step(self) -> f64 {
        self.steps / self.rows as f64
    }

    fn mean(self) -> f64 {
        self.means / self.rows as f64
    }

    /// The band covers both, so no excursion is lost.
    #[inline]
    fn join(self, later: Self) -> Self {
        Self {
            rows: self.rows + later.rows,
            steps: self.steps + later.steps,
            means: self.means + later.means,
            low: self.low.min(later.low),
            high: self.high.max(later.high),
        }
    }
}
