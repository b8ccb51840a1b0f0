//! The user's browser, for logins.

use std::io;

use gateway_core::Builder;
use gateway_process::Setup;

/// The program in `BROWSER`, or else the desktop's own.
#[derive(Clone)]
pub(crate) struct Browser(Option<String>);

impl Browser {
    /// `None` where nobody would see it open.
    pub(crate) fn find(setup: &Setup) -> Option<Self> {
        if let Some(program) = setup.var("BROWSER") {
            return (program != "none").then(|| Self(Some(program.to_owned())));
        }
        let has_desktop = cfg!(any(windows, target_os = "macos"))
            || setup.var("DISPLAY").or(setup.var("WAYLAND_DISPLAY")).is_some();
        (has_desktop && setup.var("SSH_CONNECTION").is_none()).then_some(Self(None))
    }

    pub(crate) fn open(&self, url: &str) -> io::Result<()> {
        match &self.0 {
            Some(program) => open::with_detached(url, program),
            None => open::that_detached(url),
        }
    }
}

/// Lets a call that needs a login open the browser, if there is one.
pub(crate) fn offer(setup: &Setup, gateway: Builder) -> Builder {
    match Browser::find(setup) {
        Some(browser) => gateway.browser(move |url| browser.open(url)),
        None => gateway,
    }
}
