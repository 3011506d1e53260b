//! A line chart. Everything is placed by percentage and no text is scaled, so it fits any width.

use super::markup::{element, escape, hundredths};
use super::scale::Scale;
use super::series::{Series, marker};

/// Hovering repeats each name hundreds of times, so it cuts long ones.
const LONGEST_NAME: usize = 60;

/// What the charts of one section share: the bottom axis and all that lies along it.
pub struct Frame {
    pub scale: Scale,
    pub caption: String,
    /// Where hovering shows values, in order, each with its heading.
    pub stops: Vec<(f64, String)>,
    /// Upright lines, in order, each with the label of what starts there.
    pub marks: Vec<(f64, String)>,
    /// Whether anything lies between one dot and the next, as it does not between words.
    pub is_continuous: bool,
}

impl Frame {
    pub fn new(scale: Scale, caption: &str, stops: Vec<(f64, String)>) -> Self {
        Self { scale, caption: caption.into(), stops, marks: Vec::new(), is_continuous: true }
    }

    pub fn chart(&self, title: &str, y: &Scale, lines: &[Series]) -> String {
        let caption = format!("<figcaption>{}{}</figcaption>\n", escape(title), log_note(y));
        if lines.iter().all(|line| line.values().next().is_none()) {
            let nothing = element("p", "aside", "There is no such figure.");
            return element("figure", "", &[caption, legend(lines), nothing].concat());
        }
        let drawn: String =
            lines.iter().map(|line| line.draw(&self.scale, y, self.is_continuous)).collect();
        let plot = format!(
            "<div class=\"plot\" role=\"img\" aria-label=\"{}\">\n{}{}<svg>\n{drawn}</svg>\n{}</div>\n",
            escape(title),
            levels(y),
            self.marks(),
            readouts(self.stops.iter().map(|stop| (self.scale.place(stop.0), values(stop, lines))))
        );
        let axis = axis(&self.scale, &self.caption);
        element("figure", "", &[caption, legend(lines), plot, axis].concat())
    }

    fn marks(&self) -> String {
        let places: Vec<f64> = self.marks.iter().map(|(x, _)| self.scale.place(*x)).collect();
        let ends = places.iter().skip(1).chain([&1.0]);
        let marks = self.marks.iter().zip(&places).zip(ends).map(|(((_, label), start), end)| {
            let (left, width) = (hundredths(*start), hundredths(end - start));
            let label = element("p", "", &escape(label));
            format!("<div class=\"mark\" style=\"left:{left}%;width:{width}%\">{label}</div>\n")
        });
        marks.collect()
    }
}

fn log_note(scale: &Scale) -> &'static str {
    if scale.is_log { " <small>log scale</small>" } else { "" }
}

fn legend(lines: &[Series]) -> String {
    let named = lines.iter().filter(|line| !line.name.is_empty());
    let items = named.map(|line| {
        let alert = element("b", "alert", &escape(&line.alert));
        format!("<li>{}<span>{} {alert}</span></li>", line.look.sample(), escape(&line.name))
    });
    let has_bound = lines.iter().flat_map(|line| &line.dots).any(|dot| dot.is_bound);
    let bound = has_bound.then(|| {
        let arrow = marker("bound", (50.0, 100.0));
        format!("<li><svg>{arrow}</svg>lower bound: some tasks never finished</li>")
    });
    element("ul", "legend", &items.chain(bound).collect::<String>())
}

fn levels(scale: &Scale) -> String {
    let levels = scale.ticks.iter().map(|(tick, label)| {
        let bottom = hundredths(scale.place(*tick));
        format!("<div class=\"level\" style=\"bottom:{bottom}%\"><span>{label}</span></div>\n")
    });
    levels.collect()
}

pub fn axis(scale: &Scale, caption: &str) -> String {
    let ticks = scale.spaced_ticks();
    let room = hundredths(1.0 / ticks.len().max(1) as f64);
    let ticks = ticks.into_iter().map(|(place, label)| {
        let (left, label) = (hundredths(place), escape(label));
        format!("<span style=\"left:{left}%;--room:{room}%\">{label}</span>")
    });
    let caption = format!("<p>{}{}</p>", escape(caption), log_note(scale));
    element("div", "axis", &ticks.chain([caption]).collect::<String>())
}

/// Each line's figure at one stop, under the stop's heading.
fn values((x, heading): &(f64, String), lines: &[Series]) -> String {
    let rows = lines.iter().filter_map(|line| {
        let text = escape(&line.dot_at(*x)?.text);
        Some(format!("<span>{}</span><b>{text}</b>", escape(&shortened(&line.name))))
    });
    format!("<p>{}</p>{}", escape(heading), rows.collect::<String>())
}

/// Without its middle, because names that are alike differ at one end or the other.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= LONGEST_NAME {
        return name.into();
    }
    let (start, end) = (&letters[..LONGEST_NAME / 2], &letters[letters.len() - LONGEST_NAME / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

/// Strips that fill the plot, one around each place, which show their markup under a pointer.
pub fn readouts(stops: impl Iterator<Item = (f64, String)>) -> String {
    let (mut stops, mut strips, mut start) = (stops.peekable(), String::new(), 0.0);
    while let Some((place, markup)) = stops.next() {
        let end = stops.peek().map_or(1.0, |(next, _)| hundredths((place + next) / 2.0) / 100.0);
        let (width, at) = (hundredths(end - start), hundredths(place));
        let side = if place < 0.5 { "right" } else { "left" };
        strips += &format!(
            "<div tabindex=\"-1\" style=\"width:{width}%;--at:{at}%\">\
             <div class=\"tip {side}\">{markup}</div></div>\n"
        );
        start = end;
    }
    element("div", "readouts", &strips)
}
