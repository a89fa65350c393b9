//! One command's output, picked out of a terminal's bytes by the marks of the shell's hooks.

use vte::{Params, Parser, Perform};

const MARK: &[u8] = b"7717";
/// Enough for any answer. Older text is dropped.
const KEPT: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Transcript {
    parser: Parser,
    paper: Paper,
}

/// What the shell has done with the command that it was offered.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Reception {
    #[default]
    Pending,
    Taken,
    /// Its line was not empty, or goes on from an earlier one.
    Occupied,
}

#[derive(Default)]
struct Paper {
    reception: Reception,
    text: String,
    /// Where the last line starts.
    line: usize,
    /// After a carriage return, what is printed replaces the line.
    returned: bool,
    entered: bool,
    began: bool,
    printed: bool,
    dropped: bool,
    exit_code: Option<i32>,
}

impl Transcript {
    pub(crate) fn reception(&self) -> Reception {
        self.paper.reception
    }

    /// Ends the output before its last line, which is the prompt of a new shell.
    pub(crate) fn stop_at_prompt(&mut self) {
        self.paper.text.truncate(self.paper.line);
        self.paper.printed = true;
    }

    pub(crate) fn read(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.paper, bytes);
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.paper.exit_code
    }

    /// Nothing counts until the line editor has let go of the terminal: before that, it is all echo.
    pub(crate) fn text(&self) -> &str {
        if self.paper.entered || self.paper.exit_code.is_some() {
            self.paper.text.trim_end_matches('\n')
        } else {
            ""
        }
    }

    pub(crate) fn has_dropped_text(&self) -> bool {
        self.paper.dropped
    }
}

impl Paper {
    fn restart(&mut self) {
        (self.text, self.line, self.entered) = (String::new(), 0, true);
    }
}

impl Perform for Paper {
    fn print(&mut self, c: char) {
        if self.printed {
            return;
        }
        if std::mem::take(&mut self.returned) && c != '\n' {
            self.text.truncate(self.line);
        }
        self.text.push(c);
        if c == '\n' {
            self.line = self.text.len();
        }
        if self.text.len() > 2 * KEPT {
            let cut = self.text.floor_char_boundary(KEPT);
            self.text.drain(..cut);
            (self.line, self.dropped) = (self.line.saturating_sub(cut), true);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\n' | b'\t' => self.print(byte.into()),
            b'\r' => self.returned = true,
            0x08 if self.text.len() > self.line && !self.printed => drop(self.text.pop()),
            _ => {}
        }
    }

    /// A line that does not parse never begins, so its complaint is found by the end of paste mode.
    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let erases_line = action == 'K' && self.returned;
        if erases_line && !self.printed {
            self.text.truncate(self.line);
        }
        let ends_paste_mode = action == 'l' && params.iter().eq([&[2004][..]]);
        if ends_paste_mode && self.reception == Reception::Taken && !self.entered {
            self.restart();
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        match params {
            [MARK, b"taken"] => {
                *self = Paper { reception: Reception::Taken, ..Paper::default() };
            }
            [MARK, b"occupied"] if self.reception == Reception::Pending => {
                self.reception = Reception::Occupied;
            }
            // These belong to a command that someone else has entered.
            _ if self.reception != Reception::Taken => {}
            // bash begins once for each line.
            [MARK, b"begin"] if !self.began => {
                self.began = true;
                self.restart();
            }
            [MARK, b"printed"] if self.began => self.printed = true,
            [MARK, b"end", code] if self.exit_code.is_none() => {
                self.printed = true;
                self.exit_code = str::from_utf8(code).ok().and_then(|code| code.parse().ok());
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SESSION: &str = "\x1b]7717;end;9\x07$ \x1b]7717;taken\x07make\r\n\x1b[?2004l\r\x1b]7717;begin\x07 1%\r99%\r\n\x1b[31mnaïve\x1b[0m\tx\x08y\r\n\x1b]7717;end;2\x07$ ";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn however_the_bytes_arrive_only_the_output_is_kept(size in 1usize..40) {
            let mut transcript = Transcript::default();
            SESSION.as_bytes().chunks(size).for_each(|bytes| transcript.read(bytes));
            prop_assert_eq!((transcript.text(), transcript.exit_code()), ("99%\nnaïve\ty", Some(2)));
        }
    }
}
