"""Ask a language model about a trace, through any server that speaks the OpenAI chat protocol."""
