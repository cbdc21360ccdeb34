//! Panels of horizontal bars.

use super::axis::{Axis, extent};
use super::frame::{self, TEXT};
use super::{PALETTE, Panel, Tornado};
use crate::font;
use crate::svg::{Canvas, INK, polyline};

const ROW: f64 = 26.0;

/// Returns where the panel ends.
pub fn draw(canvas: &mut Canvas, panel: &Panel, tornado: &Tornado, room: [f64; 4]) -> f64 {
    let Tornado { baseline, legend, bars } = tornado;
    let top = frame::heading(canvas, panel, room);
    let names: Vec<String> =
        bars.iter().map(|bar| font::shorten(&bar.0, TEXT, room[2] * 0.4)).collect();
    let indent = names.iter().map(|name| font::width(name, TEXT)).fold(0.0, f64::max) + 10.0;
    let area = [room[0] + indent, top, room[2] - indent - 16.0, ROW * bars.len() as f64];
    let [left, _, width, height] = area;
    let values = extent(bars.iter().flat_map(|bar| bar.1).chain([*baseline]));
    let axis = Axis::new(values, (width / 90.0).round(), true);
    let bottom = frame::across(canvas, panel, &axis, area);
    let place = |value| left + axis.share(value) * width;
    let start = place(*baseline);
    let paints = [0, 1].map(|end| canvas.paint(Some(PALETTE[end]), None));
    for (row, ((_, ends), name)) in bars.iter().zip(names).enumerate() {
        let middle = top + ROW * (row as f64 + 0.5);
        canvas.text(&[name], [left - 8.0, middle], "end", TEXT, INK);
        // Ends on one side of the baseline share the row, or one would hide the other.
        let shares = (ends[0] - baseline) * (ends[1] - baseline) > 0.0;
        for end in (0..2).filter(|&end| ends[end].is_finite()) {
            let (y, height) = if shares { (8.0 * end as f64, 8.0) } else { (0.0, 16.0) };
            let x = place(ends[end]);
            let bar = [x.min(start), middle - 8.0 + y, (x - start).abs(), height];
            canvas.rect(bar, format_args!(r#"class="bar" {}"#, paints[end]));
        }
    }
    let line = canvas.paint(None, Some((INK, 1.0)));
    canvas.path(&polyline([[start, top], [start, top + height]]), line);
    frame::legend(canvas, legend.iter(), [left, bottom, width], |canvas, end, [x, y]| {
        canvas.rect([x, y - 5.0, 22.0, 10.0], &paints[end])
    })
}
