//! Stdin and stdout, read and written without a thread in between.
//!
//! Tokio's own handles pass each operation to a blocking thread, which costs more than the rest of
//! a relayed call. Clients give us pipes or (Node) sockets, and both can be polled directly.

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Input = Box<dyn AsyncRead + Unpin + Send>;
pub(crate) type Output = Box<dyn AsyncWrite + Unpin + Send>;

/// The two streams. Dropping the third value puts them back as they were found.
#[cfg(not(unix))]
pub(crate) fn open() -> std::io::Result<(Input, Output, impl Sized)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout()), ()))
}

#[cfg(unix)]
pub(crate) use unix::open;

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::net::UnixStream;
    use tokio::net::unix::pipe;

    use super::{Input, Output};

    /// The two streams. Dropping the third value puts them back as they were found.
    pub(crate) fn open() -> io::Result<(Input, Output, impl Sized)> {
        let (stdin, stdout) = (io::stdin(), io::stdout());
        let restore = Restore(fcntl_getfl(&stdin)?, fcntl_getfl(&stdout)?);
        let input: Input = match duplicate(&stdin)? {
            (FileType::Fifo, fd) => Box::new(pipe::Receiver::from_owned_fd(fd)?),
            (FileType::Socket, fd) => Box::new(socket(fd)?),
            _ => Box::new(tokio::io::stdin()),
        };
        let output: Output = match duplicate(&stdout)? {
            (FileType::Fifo, fd) => Box::new(pipe::Sender::from_owned_fd(fd)?),
            (FileType::Socket, fd) => Box::new(socket(fd)?),
            _ => Box::new(tokio::io::stdout()),
        };
        Ok((input, output, restore))
    }

    fn duplicate(stream: &impl AsFd) -> io::Result<(FileType, OwnedFd)> {
        Ok((FileType::from_raw_mode(fstat(stream)?.st_mode), stream.as_fd().try_clone_to_owned()?))
    }

    fn socket(fd: OwnedFd) -> io::Result<UnixStream> {
        let socket = std::os::unix::net::UnixStream::from(fd);
        socket.set_nonblocking(true)?;
        UnixStream::from_std(socket)
    }

    /// Non-blocking mode belongs to the pipe, which a shell may hand to another program after us.
    struct Restore(OFlags, OFlags);

    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = fcntl_setfl(io::stdin(), self.0);
            let _ = fcntl_setfl(io::stdout(), self.1);
        }
    }
}
