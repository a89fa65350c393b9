//! From keys and clicks to intents.

use dot_tree::{Error, Origin, Result};
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEventKind,
};
use ratatui::layout::Position;

use super::state::State;
use super::view::{Intent, Tab};

const WHEEL_ROWS: isize = 3;
const LONGEST_COMMAND: usize = 4096;

impl State {
    pub(super) fn input(&mut self, event: &Event, origin: &Origin) {
        self.touched(origin);
        match event {
            Event::Key(key) if key.is_press() => self.press(*key, origin),
            Event::Paste(text) if self.view.field.is_some() => {
                self.complaint =
                    self.fill(format!("{}{}", self.typed, text.trim_end()), origin).err()
            }
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => self.step(-WHEEL_ROWS),
                MouseEventKind::ScrollDown => self.step(WHEEL_ROWS),
                MouseEventKind::Down(MouseButton::Left) => {
                    let hit =
                        self.frame.areas.iter().find(|(area, _)| {
                            area.contains(Position::new(mouse.column, mouse.row))
                        });
                    hit.map(|(_, key)| key.clone()).inspect(|key| self.click(key, origin));
                }
                _ => {}
            },
            _ => {}
        }
        // The next key may come before the next frame.
        self.review();
    }

    pub(super) fn touched(&mut self, origin: &Origin) {
        self.driven |= origin.is_agent();
        self.complaint = None;
    }

    pub(super) fn click(&mut self, key: &str, origin: &Origin) {
        let intent = self
            .view
            .controls(self.selected)
            .find(|node| node.key == key)
            .and_then(|node| node.intent.clone());
        self.selected =
            self.view.rows.iter().position(|row| row.key == key).unwrap_or(self.selected);
        intent.into_iter().for_each(|intent| self.act(intent, origin));
    }

    pub(super) fn fill(&mut self, text: String, origin: &Origin) -> Result<()> {
        if text.len() > LONGEST_COMMAND {
            return Err(Error::usage("a command is longer than the limit of 4,096 bytes"));
        }
        self.act(Intent::Type(text), origin);
        Ok(())
    }

    fn press(&mut self, KeyEvent { code, modifiers, .. }: KeyEvent, origin: &Origin) {
        let (typing, page) = (self.view.field.is_some(), self.frame.list_height.cast_signed());
        let tabs = if self.view.tabs.is_empty() { &[][..] } else { &Tab::ALL };
        let beside = |by: usize| {
            tabs.iter()
                .position(|tab| *tab == self.tab)
                .map(|at| Intent::Go(tabs[(at + by) % tabs.len()]))
        };
        let pressed = self.view.buttons(self.selected).find(|button| button.shortcut == Some(code));
        let intent = match code {
            KeyCode::Char('c') if modifiers == KeyModifiers::CONTROL => {
                Some(if self.is_working() { Intent::Stop } else { Intent::Quit })
            }
            KeyCode::Char('u') if modifiers == KeyModifiers::CONTROL && typing => {
                Some(Intent::Type(String::new()))
            }
            _ if modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => None,
            _ if pressed.is_some() => pressed.and_then(|button| button.intent.clone()),
            KeyCode::Char(letter) if typing => {
                return self.complaint = self.fill(format!("{}{letter}", self.typed), origin).err();
            }
            KeyCode::Backspace if typing => Some(Intent::Type(
                self.typed.chars().take(self.typed.chars().count().saturating_sub(1)).collect(),
            )),
            KeyCode::Up | KeyCode::Char('k') => return self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => return self.step(1),
            KeyCode::PageUp => return self.step(-page),
            KeyCode::PageDown => return self.step(page),
            KeyCode::Home => return self.step(isize::MIN),
            KeyCode::End => return self.step(isize::MAX),
            KeyCode::Left | KeyCode::Right if typing => None,
            KeyCode::Tab | KeyCode::Right => beside(1),
            KeyCode::BackTab | KeyCode::Left => beside(Tab::ALL.len() - 1),
            KeyCode::Char(digit @ '1'..='9') => {
                tabs.get(digit as usize - '1' as usize).copied().map(Intent::Go)
            }
            KeyCode::Enter | KeyCode::Char(' ') => {
                self.view.rows.get(self.selected).and_then(|row| row.intent.clone())
            }
            KeyCode::Esc if self.is_asking() => Some(Intent::Answer(false)),
            KeyCode::Esc => Some(Intent::Go(Tab::Status)),
            _ => None,
        };
        intent.into_iter().for_each(|intent| self.act(intent, origin));
    }

    /// Moves the selection. In a list of controls, single steps pass over the text between them.
    fn step(&mut self, by: isize) {
        let rows = &self.view.rows;
        let wanted = self.selected.saturating_add_signed(by).min(rows.len().saturating_sub(1));
        let is_control = |at: &usize| rows.get(*at).is_some_and(|row| !row.key.is_empty());
        let near = match by {
            1 => (wanted..wanted + self.frame.list_height).find(is_control),
            -1 => (wanted.saturating_sub(self.frame.list_height)..=wanted).rfind(is_control),
            _ => None,
        };
        self.selected = near.unwrap_or(wanted);
    }
}

/// A key by its name: `Enter`, `a`, `ctrl+c`.
pub(super) fn key_named(name: &str) -> Result<Event> {
    const NAMED: [(&str, KeyCode); 15] = [
        ("enter", KeyCode::Enter),
        ("escape", KeyCode::Esc),
        ("esc", KeyCode::Esc),
        ("tab", KeyCode::Tab),
        ("shift+tab", KeyCode::BackTab),
        ("space", KeyCode::Char(' ')),
        ("backspace", KeyCode::Backspace),
        ("up", KeyCode::Up),
        ("down", KeyCode::Down),
        ("left", KeyCode::Left),
        ("right", KeyCode::Right),
        ("pageup", KeyCode::PageUp),
        ("pagedown", KeyCode::PageDown),
        ("home", KeyCode::Home),
        ("end", KeyCode::End),
    ];
    let lower = name.to_lowercase();
    let (modifiers, rest) = lower
        .strip_prefix("ctrl+")
        .map_or((KeyModifiers::NONE, name), |rest| (KeyModifiers::CONTROL, rest));
    let named =
        NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
    let unknown = || {
        Error::usage(format!("there is no key `{name}`"))
            .suggest(name, NAMED.map(|(known, _)| known))
    };
    Ok(Event::Key(KeyEvent::new(
        named.or_else(|| rest.parse().ok().map(KeyCode::Char)).ok_or_else(unknown)?,
        modifiers,
    )))
}
