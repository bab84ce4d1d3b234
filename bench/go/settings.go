package main

// thirtyFields has the fields of bench/settings_rows.py.
type thirtyFields struct {
	Text0  string  `json:"text_0" mapstructure:"text_0" default:"default"`
	Text1  string  `json:"text_1" mapstructure:"text_1" default:"default"`
	Text2  string  `json:"text_2" mapstructure:"text_2" default:"default"`
	Text3  string  `json:"text_3" mapstructure:"text_3" default:"default"`
	Text4  string  `json:"text_4" mapstructure:"text_4" default:"default"`
	Text5  string  `json:"text_5" mapstructure:"text_5" default:"default"`
	Text6  string  `json:"text_6" mapstructure:"text_6" default:"default"`
	Text7  string  `json:"text_7" mapstructure:"text_7" default:"default"`
	Text8  string  `json:"text_8" mapstructure:"text_8" default:"default"`
	Text9  string  `json:"text_9" mapstructure:"text_9" default:"default"`
	Count0 int     `json:"count_0" mapstructure:"count_0" default:"1"`
	Count1 int     `json:"count_1" mapstructure:"count_1" default:"1"`
	Count2 int     `json:"count_2" mapstructure:"count_2" default:"1"`
	Count3 int     `json:"count_3" mapstructure:"count_3" default:"1"`
	Count4 int     `json:"count_4" mapstructure:"count_4" default:"1"`
	Count5 int     `json:"count_5" mapstructure:"count_5" default:"1"`
	Count6 int     `json:"count_6" mapstructure:"count_6" default:"1"`
	Count7 int     `json:"count_7" mapstructure:"count_7" default:"1"`
	Count8 int     `json:"count_8" mapstructure:"count_8" default:"1"`
	Count9 int     `json:"count_9" mapstructure:"count_9" default:"1"`
	Ratio0 float64 `json:"ratio_0" mapstructure:"ratio_0" default:"0.5"`
	Ratio1 float64 `json:"ratio_1" mapstructure:"ratio_1" default:"0.5"`
	Ratio2 float64 `json:"ratio_2" mapstructure:"ratio_2" default:"0.5"`
	Ratio3 float64 `json:"ratio_3" mapstructure:"ratio_3" default:"0.5"`
	Ratio4 float64 `json:"ratio_4" mapstructure:"ratio_4" default:"0.5"`
	Flag0  bool    `json:"flag_0" mapstructure:"flag_0" default:"false"`
	Flag1  bool    `json:"flag_1" mapstructure:"flag_1" default:"false"`
	Flag2  bool    `json:"flag_2" mapstructure:"flag_2" default:"false"`
	Flag3  bool    `json:"flag_3" mapstructure:"flag_3" default:"false"`
	Flag4  bool    `json:"flag_4" mapstructure:"flag_4" default:"false"`
}

// settingsWork times what makes the object.
func settingsWork(makeSettings func() thirtyFields) runner {
	return func(steps int) answer {
		var last thirtyFields
		for range steps {
			last = makeSettings()
		}
		return is(last)
	}
}
