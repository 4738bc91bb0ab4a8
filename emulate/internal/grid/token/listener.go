package token

// Listener can only read the actors' messages, which it does with any NATS client.
const Listener Role = "listener"
