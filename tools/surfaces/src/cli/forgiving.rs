//! indicatif panics if it cannot draw, as after a hang-up, and a change must outlive its terminal.

use std::io;

use console::Term;
use indicatif::TermLike;

/// Standard error. It is buffered, so only a flush can fail, and that is let pass.
#[derive(Debug)]
pub(super) struct Forgiving(pub(super) Term);

impl TermLike for Forgiving {
    fn width(&self) -> u16 {
        self.0.width()
    }

    fn height(&self) -> u16 {
        self.0.height()
    }

    fn move_cursor_up(&self, by: usize) -> io::Result<()> {
        self.0.move_cursor_up(by)
    }

    fn move_cursor_down(&self, by: usize) -> io::Result<()> {
        self.0.move_cursor_down(by)
    }

    fn move_cursor_right(&self, by: usize) -> io::Result<()> {
        self.0.move_cursor_right(by)
    }

    fn move_cursor_left(&self, by: usize) -> io::Result<()> {
        self.0.move_cursor_left(by)
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.0.write_line(text)
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.write_str(text)
    }

    fn clear_line(&self) -> io::Result<()> {
        self.0.clear_line()
    }

    fn flush(&self) -> io::Result<()> {
        self.0.flush().or(Ok(()))
    }
}
