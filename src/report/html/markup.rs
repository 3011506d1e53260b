//! The small pieces of markup that every part of the page uses.

use crate::report::printable;

/// Safe between tags and inside a double-quoted attribute.
pub fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// An element around some markup, unless there is none.
pub fn element(tag: &str, class: &str, inner: &str) -> String {
    match (class, inner) {
        (_, "") => String::new(),
        ("", _) => format!("<{tag}>{inner}</{tag}>\n"),
        _ => format!("<{tag} class=\"{class}\">{inner}</{tag}>\n"),
    }
}

/// Some markup under a heading and an explanation, unless there is none.
pub fn section(heading: &str, explanation: &str, inner: &str) -> String {
    if inner.is_empty() {
        return String::new();
    }
    element("h2", "", &escape(heading)) + &element("p", "aside", &escape(explanation)) + inner
}

/// A share of a chart's width or height, as a percentage finer than any pixel.
pub fn hundredths(share: f64) -> f64 {
    (share * 1e4).round() / 100.0 + 0.0
}
