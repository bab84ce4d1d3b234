listen: 127.0.0.1:${PORT:-8080}
greeting:
  text: Hello
  repeat: 1
