//! Carries connections from the host's loopback to the control plane's Unix socket.

use std::io;
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};

use crate::activity::Activity;
use crate::layout::PLANE_SOCKET;

pub(super) fn listen(port: u16) -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], port).into())?;
    socket.listen(1024)
}

pub(super) async fn serve(listener: TcpListener, activity: Arc<Activity>) {
    loop {
        if let Ok((client, _)) = listener.accept().await {
            // An error closes both ends, which is how the client learns of it.
            tokio::spawn(relay(client, activity.clone()));
        }
    }
}

/// The host counts as busy while a request awaits its answer, so the clock cannot jump past a
/// signal on its way. The agent's long poll is the exception: it waits for as long as all is quiet.
async fn relay(mut client: TcpStream, activity: Arc<Activity>) -> io::Result<()> {
    let long_poll = format!("GET {}", ros_protocol::TASKS_PATH);
    let mut _awaited = Some(activity.await_answer());
    client.set_nodelay(true)?;
    let mut plane = UnixStream::connect(PLANE_SOCKET).await?;
    let (mut request, mut reply) = (vec![0; 8192], vec![0; 8192]);
    let mut sending = true;
    loop {
        tokio::select! {
            read = client.read(&mut request), if sending => {
                let bytes = &request[..read?];
                _awaited = Some(activity.await_answer());
                if bytes.starts_with(b"POST ") {
                    activity.reported().await;
                }
                plane.write_all(bytes).await?;
                if bytes.is_empty() {
                    sending = false;
                    plane.shutdown().await?;
                } else if bytes.starts_with(long_poll.as_bytes()) {
                    _awaited = None;
                }
            }
            read = plane.read(&mut reply) => {
                let bytes = &reply[..read?];
                if bytes.is_empty() {
                    return Ok(());
                }
                client.write_all(bytes).await?;
                _awaited = None;
            }
        }
    }
}
