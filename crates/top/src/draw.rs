//! The screen. It uses the terminal's own colours, so it suits light and dark ones alike.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{
    Block, BorderType, Clear, Padding, Paragraph, RenderDirection, Row, Sparkline, Table,
    TableState, Wrap,
};

use crate::app::{App, Overlay, Pane};
use crate::snapshot::{CHART_SECONDS, RunningRow, TopSqlRow, WINDOW_SECONDS};

const KEYS: [(&str, &str); 6] = [
    ("↑↓", "choose"),
    ("Tab", "pane"),
    ("Enter", "plan"),
    ("s", "sort"),
    ("k", "kill"),
    ("q", "quit"),
];

pub(crate) fn draw(frame: &mut Frame, app: &App) {
    let [chart, tables, footer] =
        Layout::vertical([Length(5), Fill(1), Length(1)]).areas(frame.area());
    draw_chart(frame, chart, app);
    frame.render_widget(footer_line(app), footer);
    if let Some(overlay) = &app.overlay {
        return draw_overlay(frame, tables, overlay);
    }
    let [top_sql, running] = Layout::vertical([Fill(2), Fill(1)]).areas(tables);
    let mut headings = TopSqlRow::HEADINGS.map(String::from);
    headings[app.sorted_by].insert(0, '▼');
    let title = format!(" Top SQL, last {WINDOW_SECONDS} s ");
    let rows = app.snapshot.statements.iter().map(TopSqlRow::cells);
    let chosen = |pane| (app.pane == pane).then_some(app.row);
    draw_table(frame, top_sql, title, headings, rows, chosen(Pane::TopSql));
    let title = format!(" Running now: {} ", app.snapshot.running.len());
    let rows = app.snapshot.running.iter().map(RunningRow::cells);
    draw_table(
        frame,
        running,
        title,
        RunningRow::HEADINGS.map(String::from),
        rows,
        chosen(Pane::Running),
    );
}

fn block<'a>(title: String, is_active: bool) -> Block<'a> {
    let border = if is_active { Style::new().cyan() } else { Style::new().dark_gray() };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    block.title(Span::styled(title, Style::reset().bold()))
}

fn draw_chart(frame: &mut Frame, area: Rect, app: &App) {
    let cpu_ns = &app.snapshot.cpu_ns;
    let percent = |ns: Option<&u64>| ns.map_or(0.0, |ns| *ns as f64 / 1e7);
    let now = percent(cpu_ns.first());
    let peak = percent(cpu_ns.iter().max());
    let figures = format!(" CPU {now:.0}% of a core, peak {peak:.0}% ");
    let block = block(format!(" ReckonDB {} ", app.server), false)
        .title(Line::styled(figures, Style::reset()).right_aligned());
    let columns = usize::from(block.inner(area).width);
    let bars =
        (0..columns).map(|at| cpu_ns.get(at * CHART_SECONDS / columns).copied().unwrap_or(0));
    let chart = Sparkline::default().data(bars).direction(RenderDirection::RightToLeft);
    frame.render_widget(chart.block(block).cyan(), area);
}

fn draw_table(
    frame: &mut Frame,
    area: Rect,
    title: String,
    headings: [String; 6],
    rows: impl Iterator<Item = [String; 6]>,
    chosen: Option<usize>,
) {
    let row = |[figures @ .., text]: [String; 6]| {
        let figures = figures.into_iter().map(|figure| Line::from(figure).right_aligned());
        Row::new(figures.chain([Line::from(format!(" {text}"))]))
    };
    let table = Table::new(rows.map(row), [Length(8); 5].into_iter().chain([Fill(1)]))
        .header(row(headings).bold())
        .row_highlight_style(Style::new().reversed())
        .block(block(title, chosen.is_some()));
    frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(chosen));
}

fn draw_overlay(frame: &mut Frame, area: Rect, overlay: &Overlay) {
    let (title, lines) = match overlay {
        Overlay::Details { text, digest, plan } => {
            let mut lines =
                vec![text.as_str().bold().into(), digest.as_str().dim().into(), "".into()];
            lines.extend(plan.iter().map(|line| Line::from(line.as_str())));
            lines.extend(plan.is_empty().then(|| "It has no plan.".into()));
            (" Statement ".into(), lines)
        }
        Overlay::ConfirmKill { text, id, .. } => {
            (format!(" Kill the statement of connection {id}? "), vec![text.as_str().into()])
        }
    };
    let block = block(title, true).padding(Padding::horizontal(1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(block), area);
}

fn footer_line(app: &App) -> Line<'_> {
    let keys: &[_] = match (&app.failure, &app.message, &app.overlay) {
        (Some(failure), ..) => return Line::from(failure.as_str()).red(),
        (_, Some(message), _) => return Line::from(message.as_str()).yellow(),
        (.., Some(Overlay::ConfirmKill { .. })) => &[("y", "kill"), ("any other key", "leave it")],
        (.., Some(Overlay::Details { .. })) => &[("any key", "back")],
        (.., None) => &KEYS,
    };
    keys.iter()
        .flat_map(|(key, does)| [format!(" {key} ").cyan().bold(), format!("{does} ").into()])
        .collect()
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    #[test]
    fn a_screen_of_any_size_is_drawn() {
        let mut app = App { server: "db:4000".into(), ..App::default() };
        app.snapshot.cpu_ns = vec![250_000_000, 900_000_000];
        let screen = |width, height| {
            let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
            terminal.draw(|frame| draw(frame, &app)).unwrap();
            terminal
        };
        for (width, height) in [(0, 0), (1, 1), (2, 9), (20, 3)] {
            screen(width, height);
        }
        let usual = screen(80, 24).backend().to_string();
        assert!(usual.contains("CPU 25% of a core, peak 90%") && usual.contains("▼CPU"), "{usual}");
    }
}
