//! A titled pair of axes to draw in, and a page of them.

use svg::node::element::{Circle, Group, Line, Polygon, Polyline, Rectangle, Text};
use svg::{Document, Node};

use super::scale::Scale;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 270.0;
pub const ACROSS: (f64, f64) = (76.0, WIDTH - 64.0);
pub const UP: (f64, f64) = (HEIGHT - 44.0, 40.0);

/// Okabe and Ito's colours, which colour-blind readers can tell apart.
pub const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];
const INK: &str = "#333333";
const FAINT: &str = "#6b6b6b";
const GRID: &str = "#e6e6e6";
const LONGEST_LABEL: usize = 64;
/// About the width of a character, in ordinary text and in a title.
const LETTER: f64 = 7.5;
const TITLE_LETTER: f64 = 9.5;

pub struct Panel {
    group: Group,
    /// It grows to hold a legend.
    width: f64,
    pub x: Scale,
    pub y: Scale,
}

/// Which part of a text stands at its place.
#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Panel {
    /// The `note` is small print at the top right. Ticks along `x` are no closer than `finest`.
    pub fn new(title: &str, note: &str, x: Scale, y: Scale, finest: f64) -> Self {
        let mut panel = Self {
            group: Group::new(),
            width: WIDTH,
            x,
            y,
        };
        panel.add(text(note, (ACROSS.1, 24.0), Anchor::End, FAINT));
        let room = (ACROSS.1 - ACROSS.0 - width_of(note)) / TITLE_LETTER;
        let heading = text(
            &clipped(title, room as usize),
            (ACROSS.0, 24.0),
            Anchor::Start,
            INK,
        );
        panel.add(heading.set("font-size", 15).set("font-weight", "bold"));
        for (value, label) in y.ticks(5.0, 0.0) {
            let level = y.place(value);
            panel.add(line((ACROSS.0, level), (ACROSS.1, level), GRID));
            panel.add(text(
                &label,
                (ACROSS.0 - 8.0, level + 4.0),
                Anchor::End,
                FAINT,
            ));
        }
        panel.add(line((ACROSS.0, UP.0), (ACROSS.1, UP.0), FAINT));
        let widths = x.ticks(9.0, finest).into_iter().map(|it| width_of(&it.1));
        let most = (ACROSS.1 - ACROSS.0) / (widths.fold(0.0, f64::max) + 2.0 * LETTER);
        for (value, label) in x.ticks(most.min(9.0), finest) {
            let place = x.place(value);
            panel.add(line((place, UP.0), (place, UP.0 + 4.0), FAINT));
            panel.add(text(&label, (place, UP.0 + 18.0), Anchor::Middle, FAINT));
        }
        panel
    }

    pub fn add(&mut self, node: impl Node) {
        self.group.append(node);
    }

    /// One line of the legend, at the right.
    pub fn name_series(&mut self, line: u32, name: &str, colour: &str) {
        let place = (ACROSS.1 + 6.0, UP.1 + 12.0 + 16.0 * f64::from(line));
        self.add(text(name, place, Anchor::Start, colour));
        self.width = self.width.max(place.0 + width_of(name) + LETTER);
    }

    pub fn name_x(&mut self, name: &str) {
        let place = (ACROSS.0.midpoint(ACROSS.1), UP.0 + 36.0);
        self.add(text(name, place, Anchor::Middle, FAINT));
    }

    /// Upright, at this distance from the page's left edge.
    pub fn name_y(&mut self, name: &str, left: f64, colour: &str) {
        let turn = format!("translate({left} {}) rotate(-90)", UP.0.midpoint(UP.1));
        self.add(text(name, (0.0, 0.0), Anchor::Middle, colour).set("transform", turn));
    }

    pub fn curve(&mut self, points: impl Iterator<Item = (f64, f64)>, colour: &str) {
        let curve = Polyline::new().set("points", self.points(points));
        let curve = curve.set("fill", "none").set("stroke", colour);
        self.add(
            curve
                .set("stroke-width", 1.6)
                .set("stroke-linejoin", "round"),
        );
    }

    pub fn area(&mut self, outline: impl Iterator<Item = (f64, f64)>, colour: &str) {
        let area = Polygon::new().set("points", self.points(outline));
        self.add(area.set("fill", colour).set("fill-opacity", 0.2));
    }

    fn points(&self, points: impl Iterator<Item = (f64, f64)>) -> String {
        let spell = |(x, y)| format!("{},{}", self.x.place(x), self.y.place(y));
        points.map(spell).collect::<Vec<_>>().join(" ")
    }
}

pub fn line(from: (f64, f64), to: (f64, f64), colour: &str) -> Line {
    let line = Line::new().set("x1", from.0).set("y1", from.1);
    line.set("x2", to.0).set("y2", to.1).set("stroke", colour)
}

pub fn dot((x, y): (f64, f64), radius: f64, colour: &str) -> Circle {
    let circle = Circle::new().set("cx", x).set("cy", y);
    circle.set("r", radius).set("fill", colour)
}

/// At most about `longest` characters on one line. What XML cannot hold at all is replaced.
fn clipped(content: &str, longest: usize) -> String {
    let words = content.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_illegal = |it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}');
    let mut shown: String = words.replace(is_illegal, "?");
    if let Some((end, _)) = shown.char_indices().nth(longest) {
        shown.replace_range(end.., "…");
    }
    shown
}

fn width_of(content: &str) -> f64 {
    LETTER * clipped(content, LONGEST_LABEL).chars().count() as f64
}

/// [`Text`] escapes markup.
pub fn text(content: &str, (x, y): (f64, f64), anchor: Anchor, colour: &str) -> Text {
    let anchor = match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    let text = Text::new(clipped(content, LONGEST_LABEL))
        .set("x", x)
        .set("y", y);
    text.set("text-anchor", anchor).set("fill", colour)
}

/// The panels, one above another.
pub fn page(panels: Vec<Panel>) -> String {
    let height = HEIGHT * panels.len().max(1) as f64;
    let width = panels.iter().map(|it| it.width).fold(WIDTH, f64::max);
    let paper = Rectangle::new().set("width", width).set("height", height);
    let mut page = Document::new()
        .set("viewBox", (0.0, 0.0, width, height))
        .set("width", width)
        .set("height", height)
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", 12)
        .add(paper.set("fill", "white"));
    for (index, panel) in panels.into_iter().enumerate() {
        let shift = format!("translate(0 {})", HEIGHT * index as f64);
        page.append(panel.group.set("transform", shift));
    }
    format!("{page}\n")
}
