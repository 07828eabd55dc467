// Package turn measures whole turns beside those of eino's ADK agent. Many channels talk at once to a model that
// answers at once, and each turn is a message, one tool call and a reply.
package turn
