//! Plots: one panel, or small multiples.

mod axis;
mod frame;
mod series;
mod tornado;

use crate::svg::{Canvas, Color, INK};
use crate::{Picture, Theme, font};

#[derive(Clone, Debug, Default)]
pub struct Plot {
    pub title: String,
    pub panels: Vec<Panel>,
}

#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub title: String,
    /// What runs across, such as `Years`.
    pub x_label: String,
    /// What runs up, such as `people`.
    pub y_label: String,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    Series(Vec<Series>),
    Tornado(Tornado),
}

impl Default for Content {
    fn default() -> Content {
        Content::Series(Vec::new())
    }
}

#[derive(Clone, Debug)]
pub struct Series {
    /// For the legend, which leaves out a series with no name.
    pub name: String,
    /// A place in the palette, for series that belong together. By default, its place in the panel.
    pub color: Option<usize>,
    pub mark: Mark,
}

/// Each point starts with its x. A value that is not finite leaves a gap.
#[derive(Clone, Debug)]
pub enum Mark {
    Line(Vec<[f64; 2]>),
    Dashed(Vec<[f64; 2]>),
    Points(Vec<[f64; 2]>),
    /// Shaded from a low to a high value. Bands are translucent, so they can be nested.
    Band(Vec<[f64; 3]>),
    /// Stacked on the panel's earlier areas, which have the same xs. Negative values stack downwards.
    Area(Vec<[f64; 2]>),
}

/// Horizontal bars, from the top down.
#[derive(Clone, Debug, Default)]
pub struct Tornado {
    /// Where the bars start.
    pub baseline: f64,
    /// What the two ends of each bar mean, such as `low` and `high`.
    pub legend: [String; 2],
    /// A name and two ends. For a plain bar, make the second NaN.
    pub bars: Vec<(String, [f64; 2])>,
}

impl Series {
    pub fn new(name: impl Into<String>, mark: Mark) -> Series {
        Series { name: name.into(), color: None, mark }
    }

    pub fn colored(self, color: usize) -> Series {
        Series { color: Some(color), ..self }
    }
}

/// Okabe and Ito's, which people with each kind of colour blindness tell apart.
const PALETTE: [Color; 7] = [
    Color(0x0072b2, 0x4aa3e0),
    Color(0xd55e00, 0xf07f2e),
    Color(0x009e73, 0x22bd92),
    Color(0xcc79a7, 0xdb93bb),
    Color(0xe69f00, 0xf0d24a),
    Color(0x56b4e9, 0xa5dcfa),
    Color(0x404040, 0xcfcfcf),
];

const MARGIN: f64 = 16.0;

impl Plot {
    pub fn draw(&self, theme: Theme) -> Picture {
        let (columns, size) = match self.panels.len() {
            0 | 1 => (1, [720.0, 340.0]),
            2..=6 => (2, [450.0, 240.0]),
            _ => (3, [380.0, 200.0]),
        };
        let mut canvas = Canvas::new(theme);
        let mut top = MARGIN;
        let width = columns as f64 * (size[0] + MARGIN) + MARGIN;
        if !self.title.is_empty() {
            let title = font::shorten(&self.title, 17.0, width - 2.0 * MARGIN);
            canvas.text(&[title], [MARGIN, top + 9.0], "start", 17.0, INK);
            top += 32.0;
        }
        for row in self.panels.chunks(columns) {
            let draw = |(column, panel): (usize, &Panel)| {
                let area = [MARGIN + column as f64 * (size[0] + MARGIN), top, size[0], size[1]];
                canvas.push(r#"<g class="panel">"#);
                let bottom = match &panel.content {
                    Content::Series(all) => series::draw(&mut canvas, panel, all, area),
                    Content::Tornado(bars) => tornado::draw(&mut canvas, panel, bars, area),
                };
                canvas.push("</g>");
                bottom
            };
            top = row.iter().enumerate().map(draw).fold(top, f64::max) + MARGIN;
        }
        canvas.finish(&self.title, [0.0, 0.0, width, top])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mark_is_drawn_and_names_stay_text() {
        let points = vec![[0.0, 1.0], [1.0, 3.0], [2.0, f64::NAN], [3.0, -2.0], [4.0, 1.0]];
        let series = vec![
            Series::new("<script>", Mark::Line(points.clone())),
            Series::new("fit", Mark::Dashed(points.clone())),
            Series::new("data", Mark::Points(points.clone())),
            Series::new("share", Mark::Area(points)),
            Series::new("90%", Mark::Band(vec![[0.0, 0.0, 2.0], [4.0, 1.0, 5.0]])).colored(0),
        ];
        let bars = vec![("a & b".into(), [1.0, 4.0]), ("c".into(), [3.0, f64::NAN])];
        let tornado = Tornado { baseline: 2.0, legend: ["low".into(), "high".into()], bars };
        let panels = [Content::Series(series), Content::Tornado(tornado), Content::default()];
        let panels = panels.map(|content| Panel { content, ..Panel::default() }).into();
        let picture = Plot { title: "\u{1}\"".into(), panels }.draw(Theme::Auto);
        let counts = ["line", "points", "area", "band", "bar"]
            .map(|class| picture.svg.matches(&format!(r#"class="{class}""#)).count());
        assert_eq!(counts, [2, 1, 1, 1, 3]);
        assert!(picture.svg.contains("&lt;script&gt;") && !picture.svg.contains("NaN"));
        assert!(picture.png(400).unwrap().starts_with(b"\x89PNG"));
    }
}
