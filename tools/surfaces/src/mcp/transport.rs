//! Reading no further requests while the client leaves its answers unread.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::watch;

const MOST_UNSENT: usize = 16;

pub(super) struct Paced<T> {
    inner: T,
    unsent: Arc<watch::Sender<usize>>,
}

/// Counts one message until it has been written or given up.
struct Unsent(Arc<watch::Sender<usize>>);

impl<T> Paced<T> {
    pub(super) fn new(inner: T) -> Self {
        Paced { inner, unsent: Arc::default() }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Paced<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.unsent.send_modify(|count| *count += 1);
        let unsent = Unsent(Arc::clone(&self.unsent));
        let sending = self.inner.send(message);
        async move {
            let _unsent = unsent;
            sending.await
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        // The last request's handler goes first, so that its answer is counted.
        tokio::task::yield_now().await;
        self.unsent.subscribe().wait_for(|count| *count < MOST_UNSENT).await.ok()?;
        self.inner.receive().await
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
