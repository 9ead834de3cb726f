//! `davit-bench report`: one HTML page that needs nothing else.

use crate::change::{self, Change, Verdict};
use crate::results::{Benchmark, Contender, Metric, Replacement, Results};
use crate::statistics::{Estimate, median};
use crate::table;
use crate::{compare, headline};
use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use plotters::prelude::*;
use std::path::PathBuf;

const STYLE: &str = include_str!("report.css");
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(150, 90, 170),
    RGBColor(86, 180, 233),
    RGBColor(90, 90, 90),
];
const ALARM: RGBColor = RGBColor(210, 30, 30);

/// Write a page with the newest results, their warm-up curves, and the history of all
#[derive(clap::Args)]
pub struct Arguments {
    /// Results, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// The smallest change that is marked as a regression
    #[arg(long, value_name = "PERCENT", default_value_t = 5.0, value_parser = change::percentage)]
    threshold: f64,
}

struct Line<'r> {
    name: &'r str,
    /// Positions along the axis, and milliseconds.
    points: Vec<(usize, f64)>,
    /// Positions to mark.
    alarms: Vec<usize>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut history: Vec<_> = arguments.files.iter().map(|path| Results::load(path)).collect::<Result<_>>()?;
    history.sort_by_key(|results| results.time);
    // Each regression, with the position in the history at which it appeared.
    let steps = history.windows(2).zip(1..).flat_map(|(pair, position)| {
        compare::changes(&pair[0], &pair[1], arguments.threshold).into_iter().map(move |change| (position, change))
    });
    let regressions: Vec<_> = steps.filter(|(_, change)| change.verdict == Verdict::Worse).collect();
    let mut newest: Vec<&Benchmark> = Vec::new();
    for benchmark in history.iter().rev().flat_map(|results| &results.benchmarks) {
        if newest.iter().all(|seen| seen.name != benchmark.name) {
            newest.push(benchmark);
        }
    }
    let sections: Vec<_> =
        newest.iter().map(|benchmark| section(benchmark, &history, &regressions)).collect::<Result<_>>()?;
    let means = history.last().map(|results| headline::means(&results.benchmarks)).unwrap_or_default();
    let describe = |(results, number): (&Results, u32)| {
        let commit = results.commit.as_deref().unwrap_or("none").into();
        vec![format!("#{number}"), commit, results.davit.clone(), results.jdk.clone(), results.machine.to_string()]
    };
    let heading = ["", "commit", "davit", "JDK", "machine"].map(String::from).to_vec();
    let files: table::Rows = [heading].into_iter().chain(history.iter().zip(1..).map(describe)).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "davit-bench report" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { "davit-bench report" }
                p { "Tables show the newest results. ± is the 95% confidence interval. Line charts have a logarithmic time axis." }
                @if !means.is_empty() { figure.headline { (PreEscaped(headline::chart(&means))) } }
                (grid(&files))
                @for section in sections { (section) }
            }
        }
    };
    Replacement::of(&arguments.output)?.write(&page.into_string())
}

fn section(benchmark: &Benchmark, history: &[Results], regressions: &[(usize, Change)]) -> Result<Markup> {
    let regressions: Vec<_> = regressions.iter().filter(|(_, change)| change.benchmark == benchmark.name).collect();
    let label = |position: usize| {
        let commit = history.get(position).and_then(|results| results.commit.as_deref()).unwrap_or_default();
        format!("#{} {}", position + 1, commit.chars().take(7).collect::<String>())
    };
    let past = |name| {
        let wall = |results: &Results| {
            Estimate::of(&results.benchmark(&benchmark.name)?.contender(name)?.samples(Metric::Wall))
        };
        let points =
            history.iter().enumerate().filter_map(|(position, results)| Some((position, 1e3 * wall(results)?.value())));
        let alarms = regressions.iter().filter(|(_, change)| change.mode() == name).map(|regression| regression.0);
        Line { name, points: points.collect(), alarms: alarms.collect() }
    };
    let past: Vec<_> = benchmark.contenders.iter().map(|contender| past(&contender.name)).collect();
    let warm_up: Vec<_> = benchmark.contenders.iter().map(warm_up).collect();
    let rows = table::summary(benchmark);
    Ok(html! {
           section {
               h2 { (benchmark.name) }
               @if let Some(baseline) = benchmark.baseline().filter(|_| rows.len() > 2) { p { "× is the ratio to " (baseline.name) "." } }
               (grid(&rows))
               div.charts {
                   (chart("Warm-up: time of each iteration", &warm_up, &|position| (position + 1).to_string())?)
                   (chart("History: wall time", &past, &label)?)
               }
               @for (position, change) in regressions {
                   p.alarm { "Regression at " (label(*position)) ": " (change.metric.label()) " in mode " (change.mode()) }
    @let moved = change.moved_counters();
    @if !moved.is_empty() { (grid(&[vec![["counter", "before", "after"].map(String::from).to_vec()], moved].concat())) }
               }
           }
       })
}

/// On a narrow screen each row becomes a list, so each cell carries its heading.
fn grid(rows: &table::Rows) -> Markup {
    html! {
        table {
            tr.heading { @for cell in &rows[0] { th { (cell) } } }
            @for row in &rows[1..] { tr { @for (cell, heading) in row.iter().zip(&rows[0]) { td data-heading=(heading) { (cell) } } } }
        }
    }
}

fn warm_up(contender: &Contender) -> Line<'_> {
    let iterations = contender.runs.iter().map(|run| run.iteration_seconds.len()).min().unwrap_or(0);
    let time =
        |index: usize| median(&contender.runs.iter().map(|run| run.iteration_seconds[index]).collect::<Vec<_>>());
    let points = (0..iterations).map(|index| (index, 1e3 * time(index))).filter(|point| point.1 > 0.0).collect();
    Line { name: &contender.name, points, alarms: Vec::new() }
}

/// Nothing, unless there are two positions to join.
fn chart(title: &str, lines: &[Line], label: &dyn Fn(usize) -> String) -> Result<Markup> {
    let points = || lines.iter().flat_map(|line| &line.points);
    let Some(last) = points().map(|point| point.0).max().filter(|&last| last > 0) else { return Ok(html! {}) };
    let (low, high) = points().fold((f64::MAX, 0.0f64), |(low, high), point| (low.min(point.1), high.max(point.1)));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (520, 280)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin(10).margin_right(40).x_label_area_size(25).y_label_area_size(70);
        let mut chart = builder.build_cartesian_2d(0..last, (low / 1.5).log2()..(high * 1.5).log2())?;
        let (x_label, y_label) =
            (|position: &usize| label(*position), |power: &f64| Metric::Wall.format(power.exp2() / 1e3));
        let mut mesh = chart.configure_mesh();
        mesh.x_labels(6).y_labels(6).light_line_style(TRANSPARENT).label_style(("sans-serif", 14));
        mesh.x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
        for (line, colour) in lines.iter().zip(COLOURS.iter().cycle()) {
            let points = line.points.iter().map(|&(position, time)| (position, time.log2()));
            chart.draw_series(LineSeries::new(points.clone(), colour.filled().stroke_width(2)).point_size(3))?;
            let alarms = points.filter(|point| line.alarms.contains(&point.0));
            chart.draw_series(alarms.map(|point| Circle::new(point, 8, ALARM.stroke_width(3))))?;
        }
        area.present()?;
    }
    Ok(html! {
        figure {
            figcaption { (title) }
            // The only text in it is the labels, which plotters escapes.
            (PreEscaped(svg))
            @for (line, RGBColor(red, green, blue)) in lines.iter().zip(COLOURS.iter().cycle()) {
                span.key style={ "border-color: rgb(" (red) "," (green) "," (blue) ")" } { (line.name) }
            }
        }
    })
}
