server:
  port: ${PORT:-8080}
greeting:
  text: Hello
  audience: world
