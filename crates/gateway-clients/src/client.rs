//! The clients, and the facts in which they differ.

use std::fmt;

/// An MCP client whose files are understood.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Client {
    /// Claude Code.
    ClaudeCode,
    /// Claude Desktop.
    ClaudeDesktop,
    /// Cursor.
    Cursor,
    /// Visual Studio Code.
    VsCode,
    /// Windsurf.
    Windsurf,
    /// Cline.
    Cline,
    /// Roo Code.
    RooCode,
    /// Gemini CLI.
    GeminiCli,
    /// Zed.
    Zed,
    /// Codex.
    Codex,
    /// opencode.
    OpenCode,
}

impl Client {
    /// Every client.
    pub const ALL: &[Self] = &[
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Cursor,
        Self::VsCode,
        Self::Windsurf,
        Self::Cline,
        Self::RooCode,
        Self::GeminiCli,
        Self::Zed,
        Self::Codex,
        Self::OpenCode,
    ];

    /// Its name on a command line, such as `claude-code`.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    /// Its name in a sentence, such as `Claude Code`.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    /// The client with this [`id`](Self::id).
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|client| client.id() == id)
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::ClaudeCode => ("claude-code", "Claude Code"),
            Self::ClaudeDesktop => ("claude-desktop", "Claude Desktop"),
            Self::Cursor => ("cursor", "Cursor"),
            Self::VsCode => ("vscode", "VS Code"),
            Self::Windsurf => ("windsurf", "Windsurf"),
            Self::Cline => ("cline", "Cline"),
            Self::RooCode => ("roo-code", "Roo Code"),
            Self::GeminiCli => ("gemini-cli", "Gemini CLI"),
            Self::Zed => ("zed", "Zed"),
            Self::Codex => ("codex", "Codex"),
            Self::OpenCode => ("opencode", "opencode"),
        }
    }

    /// The key under which it lists servers.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Zed => "context_servers",
            Self::Codex => "mcp_servers",
            Self::OpenCode => "mcp",
            _ => "mcpServers",
        }
    }

    /// Whether it is started from a shell, and so has that shell's variables.
    pub(crate) fn runs_in_a_terminal(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::GeminiCli | Self::Codex | Self::OpenCode)
    }

    /// Whether it fills in `${workspaceFolder}`.
    pub(crate) fn has_workspace(self) -> bool {
        matches!(self, Self::Cursor | Self::VsCode | Self::RooCode)
    }

    /// The key that limits a call, and how many of its units make a second.
    pub(crate) fn call_timeout(self) -> Option<(&'static str, f64)> {
        match self {
            Self::ClaudeCode | Self::GeminiCli => Some(("timeout", 1000.0)),
            Self::Cline | Self::RooCode | Self::Zed => Some(("timeout", 1.0)),
            Self::Codex => Some(("tool_timeout_sec", 1.0)),
            _ => None,
        }
    }

    /// How it writes one of its own environment variables, if it can.
    pub(crate) fn reference(self, name: &str, may_be_unset: bool) -> Option<String> {
        match self {
            Self::ClaudeCode | Self::GeminiCli if may_be_unset => Some(format!("${{{name}:-}}")),
            Self::ClaudeCode | Self::GeminiCli => Some(format!("${{{name}}}")),
            Self::OpenCode => Some(format!("{{env:{name}}}")),
            Self::ClaudeDesktop | Self::Zed | Self::Codex => None,
            _ => Some(format!("${{env:{name}}}")),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.title())
    }
}

/// A server's name as Claude Code and opencode spell it within the name of a tool.
pub fn in_tool_names(server: &str) -> String {
    server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
