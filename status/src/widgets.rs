//! The files of `widgets/`, which show `dot status` in a bar or a footer.

pub const WAYBAR: &str = include_str!("../widgets/waybar.jsonc");
pub const OMARCHY: &str = include_str!("../widgets/omarchy.json");
pub const I3BLOCKS: &str = include_str!("../widgets/i3blocks.conf");
pub const TMUX: &str = include_str!("../widgets/tmux.conf");
pub const OPENCODE: &str = include_str!("../widgets/opencode/tui.tsx");
