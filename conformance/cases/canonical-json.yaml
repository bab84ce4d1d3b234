- name: compact, with keys in UTF-16 order
  yaml: "b: [1, {z: null, a: true}]\n\"\\uFB33\": 1\n😀: 2\n'10': 3\n'9': 4\nB: {}\n"
  expect:
    - {canonical_json: "", is: "{\"10\":3,\"9\":4,\"B\":{},\"b\":[1,{\"a\":true,\"z\":null}],\"😀\":2,\"\uFB33\":1}"}

- name: numbers as JavaScript writes them
  yaml: "n: [100.0, -0.0, 0.1, 1e21, 1e20, 1e-6, 1e-7, 1.7976931348623157e308, 5e-324]\n"
  expect:
    - {canonical_json: n, is: "[100,0,0.1,1e+21,100000000000000000000,0.000001,1e-7,1.7976931348623157e+308,5e-324]"}

- name: integers keep all their digits
  yaml: "n: [9007199254740993, 9223372036854775807, -9223372036854775808]\n"
  expect:
    - {canonical_json: n, is: "[9007199254740993,9223372036854775807,-9223372036854775808]"}

- name: only what must be is escaped
  yaml: 's: "\"\\/\b\f\n\r\t\0\x1f\x7f<>&é\L"'
  expect:
    - {canonical_json: s, is: "\"\\\"\\\\/\\b\\f\\n\\r\\t\\u0000\\u001f\x7f<>&é\L\""}

- name: NaN and infinity are refused
  yaml: "a: {list: [1, .nan]}\nb: -.inf\n"
  expect:
    - {canonical_json: a, error: {reason: type_mismatch, path: "list[1]"}}
    - {canonical_json: b, error: {reason: type_mismatch, path: ""}}

- name: host values, unmasked and unsubstituted
  load: {sources: []}
  expect:
    - {canonical_json: , value: {password: "${X}", a: [2.0, -0.0, 1.5]}, is: '{"a":[2,0,1.5],"password":"${X}"}'}
    - {canonical_json: , value: [], is: "[]"}
    - {canonical_json: , value: null, is: "null"}
