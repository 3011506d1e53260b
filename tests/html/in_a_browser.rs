//! What Chromium makes of a page: on a phone, under a pointer and a keyboard, and on paper.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::browser::Browser;
use crate::common::has_tool;
use crate::{SMALL, page_in, page_with_odd_names};

/// The text of the values that hovering or the focus has brought up.
const SHOWN: &str = "[...document.querySelectorAll('.tip')].filter(tip => tip.checkVisibility())
    .map(tip => tip.innerText).join()";

fn open(folder: &TempDir, args: &str, width: u32) -> Browser {
    page_in(folder, args);
    Browser::open(&folder.path().join("report.html"), width)
}

#[test]
fn it_fits_a_phone_and_hovering_gives_values() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempdir().unwrap();
    page_with_odd_names(&folder);
    let mut browser = Browser::open(&folder.path().join("report.html"), 390);
    assert_eq!(browser.evaluate("document.querySelector('script, img, #injected')"), json!(null));
    assert!(browser.evaluate("document.title").as_str().unwrap().starts_with("</title><script>"));
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= 390"), true);
    let drawn = "[...document.querySelectorAll('figure')].filter(f => f.querySelector('.plot path')
        ?.getBoundingClientRect().width > 0).length";
    assert_eq!(browser.evaluate(drawn), 8);

    assert_eq!(browser.evaluate(SHOWN), "");
    let middle = browser.evaluate(
        "{ const plot = document.querySelector('.plot'); plot.scrollIntoView();
           const { x, y, width } = plot.getBoundingClientRect(); [x + width / 2, y + 50] }",
    );
    let mouse = json!({ "type": "mouseMoved", "x": middle[0], "y": middle[1] });
    browser.call("Input.dispatchMouseEvent", mouse);
    let values = browser.evaluate(SHOWN).to_string();
    assert!(
        ["<script>", "한글", "ms", "% lost"].iter().all(|part| values.contains(part)),
        "{values}"
    );
}

#[test]
fn the_keyboard_stops_once_at_each_chart_and_moves_along_it() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempdir().unwrap();
    let mut browser = open(&folder, &format!("{SMALL} --pool cached"), 1000);
    browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
    let hint = browser.evaluate("document.querySelector('.hint').innerText").to_string();
    assert!(hint.contains("hover") && hint.contains("arrow keys"), "{hint}");
    browser.evaluate("[...document.querySelectorAll('.table')].at(-1).focus()");
    let mut press = |key: &str, code: u32| {
        for event in ["rawKeyDown", "keyUp"] {
            let event = json!({ "type": event, "key": key, "windowsVirtualKeyCode": code });
            browser.call("Input.dispatchKeyEvent", event);
        }
        browser.evaluate(SHOWN).as_str().unwrap().to_owned()
    };
    assert!(press("Tab", 9).starts_with("p25\ncached"));
    assert!(press("ArrowRight", 39).starts_with("p50\ncached"));
    assert!(press("Tab", 9).contains(" task"), "the histogram is next");
    assert!(press("Tab", 9).starts_with("around "), "and then the timeline");
}

#[test]
fn on_a_phone_the_verdicts_and_the_keys_that_differ_stay_in_view() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempdir().unwrap();
    let axes = "--sweep pool.threads=2,8 --sweep load.rate=100,200";
    let mut browser = open(&folder, &format!("{SMALL} --pool fixed {axes} --gate 'p99 < 1s'"), 375);
    // The headings that are whole and uncovered at both ends of a table's scrolling.
    let always_in_view = "[...document.querySelectorAll('.table')].map(table => {
        table.scrollIntoView();
        const inView = left => {
            table.scrollLeft = left;
            return [...table.querySelectorAll('th')].filter(th => {
                const box = th.getBoundingClientRect();
                return [box.left + 2, box.right - 2]
                    .every(x => document.elementFromPoint(x, box.top + 5) == th);
            });
        };
        const first = inView(0);
        return inView(9999).filter(th => first.includes(th)).map(th => th.innerText);
    })";
    let tables = browser.evaluate(always_in_view);
    let gates = json!(["pool.threads", "load.rate", "gate", "measured", "margin", "result"]);
    assert_eq!(tables[0], gates);
    assert_eq!(tables[2], json!(["pool.threads", "load.rate", "gates"]));
}

#[test]
fn no_stage_has_a_label_that_is_cut_short() {
    if !has_tool("chromium") {
        return;
    }
    let folder = tempdir().unwrap();
    let mut browser = open(&folder, "run retry-storm --no-remedy", 375);
    let labels = "[...document.querySelector('.plot:has(.mark)').querySelectorAll('.mark p > *')]
        .map(part => [part, part.getBoundingClientRect(), part.parentNode.getBoundingClientRect()])
        .filter(([, own, room]) => own.top < room.bottom)
        .map(([part, own, room]) => own.right <= room.right + 0.5 ? part.innerText : 'cut')
        .join(' ')";
    let shown = browser.evaluate(labels).to_string();
    assert!(
        shown.starts_with("\"1 ") && shown.contains(" 2 3") && !shown.contains("cut"),
        "{shown}"
    );
}

#[test]
fn every_column_and_chart_of_a_large_sweep_is_printed_on_a4() {
    if !has_tool("chromium") || !has_tool("pdftotext") {
        return;
    }
    let folder = tempdir().unwrap();
    let pool = "--pool jdk:core=2,keep_alive=30s,reject=discard-oldest,order=lifo,prestart=true";
    let axes = "--sweep pool.max=2..14 --sweep pool.queue=1..13 --sweep load.rate=50,400";
    let run = format!("run --engine sim --duration 200ms --sleep 20ms {pool} {axes}");
    let mut browser = open(&folder, &format!("{run} --gate 'lost < 1%'"), 1000);
    browser.evaluate("document.querySelectorAll('details').forEach(panel => panel.open = false)");
    let charts = browser.evaluate("document.querySelectorAll('figure').length");

    let a4 = json!({ "paperWidth": 8.27, "paperHeight": 11.69 });
    let pdf = browser.call("Page.printToPDF", a4);
    let path = folder.path().join("report.pdf");
    std::fs::write(&path, BASE64_STANDARD.decode(pdf["data"].as_str().unwrap()).unwrap()).unwrap();
    let text = Command::new("pdftotext").arg("-layout").arg(path).arg("-").output().unwrap().stdout;
    let text = String::from_utf8(text).unwrap();
    let titles = ["Latency, p99", "Lost", "Completed per second", "Threads, at most"];
    assert_eq!(charts, 16);
    assert_eq!(titles.map(|title| text.matches(title).count()), [4; 4]);
    let results = text.split_once("\nResults\n").or(text.split_once("\u{c}Results\n")).unwrap().1;
    let is_judged = |line: &&str| ["pass", "cheapest", "FAIL"].iter().any(|it| line.ends_with(it));
    assert_eq!(results.lines().filter(is_judged).count(), 13 * 13 * 2);

    // A4 less its margins. Anything wider is cut off, or makes the browser shrink every page.
    let paper = json!({ "width": 703, "height": 800, "deviceScaleFactor": 1, "mobile": false });
    browser.call("Emulation.setDeviceMetricsOverride", paper);
    browser.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
    let widest = "Math.max(...[...document.querySelectorAll('table, figure')]
        .map(it => it.getBoundingClientRect().right))";
    assert!(browser.evaluate(widest).as_f64().unwrap() <= 703.0);
}
