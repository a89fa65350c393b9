use dot_tree::{Code, Command, Error, Line, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;

const MOST_MATCHES: usize = 40;

/// Read or search the manual
#[derive(clap::Args)]
struct Docs {
    /// The page to read; with none, the pages are listed
    page: Option<String>,
    /// Only the paragraphs and table rows that have all of these words
    #[arg(long)]
    query: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Manual {
    /// One for each page that was asked for, or that matches.
    pages: Vec<Excerpt>,
}

#[derive(Serialize, JsonSchema)]
struct Excerpt {
    name: &'static str,
    title: &'static str,
    /// Markdown: the page, or what matches in it. Absent from a bare list.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

pub(crate) fn command() -> Command<()> {
    Command::read("docs", docs)
        .suggest("page", |cx| Ok(cx.tool().pages().map(|(name, _)| name.to_owned()).collect()))
        .example("--query 'exit code'")
}

fn docs(cx: &Cx, Docs { page, query }: Docs) -> Result<Manual> {
    let wanted = |name: &str| {
        page.as_ref().is_none_or(|page| page.trim_end_matches(".md").eq_ignore_ascii_case(name))
    };
    if let Some(page) = page.as_ref().filter(|_| !cx.tool().pages().any(|(name, _)| wanted(name))) {
        return Err(Error::new(Code::NotFound, format!("there is no page `{page}`"))
            .suggest(page, cx.tool().pages().map(|(name, _)| name)));
    }
    let mut room = MOST_MATCHES;
    let excerpt = |(name, whole): (&'static str, &'static str)| {
        let text = match &query {
            Some(query) => Some(search(whole, query, &mut room)?),
            None => page.as_ref().map(|_| whole.to_owned()),
        };
        Some(Excerpt {
            name,
            title: whole.lines().next().unwrap_or_default().trim_start_matches("# "),
            text,
        })
    };
    Ok(Manual {
        pages: cx.tool().pages().filter(|(name, _)| wanted(name)).filter_map(excerpt).collect(),
    })
}

/// The matching passages of a page, each under its heading.
fn search(page: &str, query: &str, room: &mut usize) -> Option<String> {
    let (query, mut heading, mut shown, mut found) = (query.to_lowercase(), "", "", Vec::new());
    for block in page.split("\n\n") {
        if block.starts_with('#') {
            heading = block;
            continue;
        }
        for passage in if block.starts_with('|') { block.lines().collect() } else { vec![block] } {
            let text = format!("{heading} {passage}").to_lowercase();
            if *room > 0 && query.split_whitespace().all(|word| text.contains(word)) {
                found
                    .extend((std::mem::replace(&mut shown, heading) != heading).then_some(heading));
                found.push(passage.trim_end());
                *room -= 1;
            }
        }
    }
    (!found.is_empty()).then(|| found.join("\n\n"))
}

impl Output for Manual {
    fn show(&self, page: &mut Page) {
        if self.pages.is_empty() {
            page.line("Nothing matches.");
        }
        page.table(
            self.pages
                .iter()
                .filter(|found| found.text.is_none())
                .map(|found| vec![Line::new(Tone::Accent, found.name), found.title.into()]),
        );
        for (found, text) in
            self.pages.iter().filter_map(|found| Some((found, found.text.as_ref()?)))
        {
            if self.pages.len() > 1 {
                page.verbatim_in(Tone::Accent, format!("\n── {} ──\n\n", found.name));
            }
            for line in text.split_inclusive('\n') {
                page.verbatim_in(
                    if line.starts_with('#') { Tone::Strong } else { Tone::Plain },
                    line,
                );
            }
        }
    }
}
