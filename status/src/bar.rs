//! A document as each kind of bar reads it, escaped once for that bar.

use serde_json::json;

use crate::Document;
use crate::text::markup;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BarFormat {
    Waybar,
    Omarchy,
    I3blocks,
    Polybar,
    Tmux,
    Plain,
}

impl BarFormat {
    pub const ALL: [(&str, BarFormat); 6] = [
        ("waybar", BarFormat::Waybar),
        ("omarchy", BarFormat::Omarchy),
        ("i3blocks", BarFormat::I3blocks),
        ("polybar", BarFormat::Polybar),
        ("tmux", BarFormat::Tmux),
        ("plain", BarFormat::Plain),
    ];

    /// One line, but for i3blocks, whose further lines are optional. There is no final newline.
    pub fn render(self, document: &Document) -> String {
        let bar = &document.bar;
        let words = if bar.text.is_empty() { "" } else { &document.footer.text };
        match self {
            BarFormat::Waybar => json!({"text": markup(&bar.text), "alt": bar.class, "tooltip": markup(&bar.tooltip), "class": bar.class}).to_string(),
            // It shows the raw JSON if the text is empty.
            BarFormat::Omarchy if bar.text.is_empty() => String::new(),
            // Qt guesses whether text is markup, so an escape could show as it is, and a tag could act.
            BarFormat::Omarchy => json!({"text": bar.text, "tooltip": bar.tooltip.replace('<', "‹").replace('>', "›"), "class": "active"}).to_string(),
            BarFormat::I3blocks if words.is_empty() => String::new(),
            BarFormat::I3blocks => format!("{words}\n{}", bar.text),
            // Its tags have no escape, so they are broken up.
            BarFormat::Polybar => words.replace("%{", "% {"),
            BarFormat::Tmux => words.replace('#', "##") + if words.ends_with('#') { " " } else { "" },
            BarFormat::Plain => words.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Group, Item, Wording};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_becomes_markup(text in r"(&|<b>|&amp;|%\{F-\}|%|\{|#\[fg=red\]|#|é|x){1,6}") {
            let groups = vec![Group::new("g", "title", vec![Item::new("g", &text)])];
            let mut document = Document::new("s", Wording::ANY, groups, false, Timestamp::UNIX_EPOCH);
            document.footer.text = text.clone();

            let waybar: serde_json::Value = serde_json::from_str(&BarFormat::Waybar.render(&document)).unwrap();
            let tooltip = waybar["tooltip"].as_str().unwrap();
            prop_assert!(!tooltip.contains('<') && !BarFormat::Omarchy.render(&document).contains('<'));
            prop_assert_eq!(tooltip.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), document.bar.tooltip.clone());
            prop_assert_eq!(BarFormat::Polybar.render(&document).find("%{"), None);
            prop_assert!(!BarFormat::Tmux.render(&document).replace("##", "").contains('#'));
        }
    }
}
