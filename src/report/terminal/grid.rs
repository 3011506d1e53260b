//! A table that fits the terminal with all its figures. Each of these is done only if those before
//! it leave the table too wide: the gaps narrow, long names move to lines of their own, long text
//! wraps, and the columns are dealt into bands, one below another.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::ink::{BOLD, WIDTH, colour, gap, paint, wrap};
use crate::report::document::{Cell, Table};
use crate::report::format::join;
use crate::report::text::printable_line;

/// A name or a text up to this wide is neither moved nor wrapped.
const SHORT: usize = 20;

struct Column {
    /// The heading comes first.
    cells: Vec<(String, Style)>,
    width: usize,
    is_text: bool,
    is_time: bool,
    /// One space would not show where such cells start.
    needs_wide_gap: bool,
}

pub fn lines(table: &Table) -> Vec<String> {
    let columns = Column::all(table);
    if span(&columns) <= WIDTH {
        return laid_out(table, 0);
    }
    let keys = &columns[..table.keys];
    let leaves_room = |moved: &usize| span(&keys[*moved..]) <= WIDTH / 2;
    let has_long_names = keys[0].cells[1..].iter().any(|(name, _)| name.width() > SHORT);
    let is_shared = keys.len() > 1 && keys[0].cells[1..].windows(2).all(|two| two[0].0 == two[1].0);
    let least =
        (usize::from(has_long_names || is_shared)..=1).find(leaves_room).unwrap_or(keys.len());
    // A short name moves too if it then heads groups of rows, and that saves lines.
    let groups = keys[0].cells[1..].chunk_by(|one, next| one.0 == next.0).count();
    let most = least.max(usize::from(keys.len() > 1 && 2 * groups <= table.rows.len()));
    (least..=most).map(|moved| laid_out(table, moved)).min_by_key(Vec::len).unwrap_or_default()
}

/// With this many of the keys above their rows.
fn laid_out(table: &Table, moved: usize) -> Vec<String> {
    let mut keys = Column::all(table);
    let mut figures = keys.split_off(table.keys.min(keys.len()));
    let verdict = figures.split_off(figures.len() - usize::from(table.has_verdict()));
    let fits = |keys: &[Column], figures: &[Column]| {
        span(keys.iter().chain(figures).chain(&verdict)) <= WIDTH
    };
    let mut names = names(&keys[..moved], table.rows.len());
    if moved > 0 {
        keys.splice(..moved, [Column::indent(table.rows.len())]);
    }
    for most in (SHORT..WIDTH).rev() {
        if !fits(&keys, &figures) {
            figures.iter_mut().for_each(|column| column.narrow_to(most));
        }
    }
    let bands = bands(&figures, |band| fits(&keys, band)).into_iter().map(|band| {
        let lines = draw(&names, keys.iter().chain(band).chain(&verdict).collect());
        // A name that every row has is said once.
        if names[1..].iter().all(|name| *name == names[1]) {
            names.fill(String::new());
        }
        lines
    });
    bands.collect::<Vec<_>>().join(&String::new())
}

impl Column {
    fn all(table: &Table) -> Vec<Self> {
        (0..table.columns.len()).map(|place| Self::of(table, place)).collect()
    }

    fn of(table: &Table, place: usize) -> Self {
        let own = || table.rows.iter().map(|row| &row[place]);
        let mut cells = vec![(table.columns[place].clone(), BOLD)];
        cells.extend(own().map(|cell| (cell.display(), colour(cell.tone()))));
        let is_text = own().all(|cell| matches!(cell, Cell::Text(_)));
        Self {
            width: cells.iter().map(|(text, _)| printable_line(text).width()).max().unwrap_or(0),
            is_text,
            is_time: own().any(|cell| matches!(cell, Cell::Figure(it) if it.time().is_some())),
            needs_wide_gap: is_text || cells.iter().any(|(text, _)| text.contains(' ')),
            cells,
        }
    }

    fn indent(rows: usize) -> Self {
        let cells = vec![Default::default(); rows + 1];
        Self { cells, width: 0, is_text: false, is_time: false, needs_wide_gap: false }
    }

    /// Its heading may be a key, which is not broken unless it would take half of the line.
    fn narrow_to(&mut self, most: usize) {
        let heading = self.cells[0].0.width().min(WIDTH / 2);
        self.width = self.width.min(most.max(heading));
    }

    fn least_gap(&self) -> usize {
        1 + usize::from(self.needs_wide_gap)
    }

    fn padded(&self, text: &str, style: Style) -> String {
        let (space, text) = (gap(text, self.width), paint(style, text));
        if self.is_text { text + &space } else { space + &text }
    }
}

/// The width of these columns with the least gaps.
fn span<'a>(columns: impl IntoIterator<Item = &'a Column>) -> usize {
    let widths = columns.into_iter().enumerate();
    widths.map(|(place, it)| it.width + if place > 0 { it.least_gap() } else { 0 }).sum()
}

/// What stands above each row, the headings included, for the keys that have left their columns.
fn names(keys: &[Column], rows: usize) -> Vec<String> {
    let name = |row: usize| {
        let cells = keys.iter().map(|key| (&key.cells[0].0, &key.cells[row].0)).enumerate();
        let cells = cells.filter(|(_, (_, value))| row > 0 && !value.is_empty());
        let part = |(place, (key, value))| match place {
            0 => String::clone(value),
            _ => format!("{key}={value}"),
        };
        join(cells.map(part), ", ")
    };
    (0..=rows).map(name).collect()
}

/// The times are read together, and so is what lies on either side of them. Each of these groups
/// shares a band if it can.
fn bands(columns: &[Column], fits: impl Fn(&[Column]) -> bool) -> Vec<&[Column]> {
    let groups = columns.chunk_by(|one, next| one.is_time == next.is_time);
    let groups = groups.flat_map(|group| group.chunks(if fits(group) { group.len() } else { 1 }));
    let (mut bands, mut start, mut end) = (Vec::new(), 0, 0);
    for group in groups {
        if end > start && !fits(&columns[start..end + group.len()]) {
            bands.push(&columns[start..end]);
            start = end;
        }
        end += group.len();
    }
    bands.push(&columns[start..]);
    bands
}

fn draw(names: &[String], columns: Vec<&Column>) -> Vec<String> {
    let has_room = columns.iter().map(|column| column.width + 2).sum::<usize>() <= WIDTH + 2;
    let mut lines = Vec::new();
    for (row, name) in names.iter().enumerate() {
        if row > 0 && *name != names[row - 1] {
            lines.extend(wrap(name, WIDTH));
        }
        let cells = Vec::from_iter(columns.iter().map(|it| wrap(&it.cells[row].0, it.width)));
        for depth in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = String::new();
            for (place, (column, cell)) in columns.iter().zip(&cells).enumerate() {
                if place > 0 {
                    line += &" ".repeat(if has_room { 2 } else { column.least_gap() });
                }
                line += &column.padded(cell.get(depth).map_or("", |it| it), column.cells[row].1);
            }
            lines.push(line);
        }
    }
    lines
}
