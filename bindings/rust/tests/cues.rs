use librnnt::*;

fn cues() -> [Cue; 2] {
    [Cue::new("a <i>", 0.5, 1.25), Cue::new("\"é\"\n\nb", 2., 3661.)]
}

#[test]
fn subtitles() -> Result<()> {
    let srt =
        "1\n00:00:00,500 --> 00:00:01,250\na <\u{2060}i>\n\n2\n00:00:02,000 --> 01:01:01,000\n\"é\"\nb\n\n";
    assert_eq!(to_srt(&cues())?, srt);
    assert_eq!(to_webvtt(&cues()[..1])?, "WEBVTT\n\n00:00:00.500 --> 00:00:01.250\na &lt;i&gt;\n\n");
    assert_eq!(to_srt(&[])?, "");
    assert!(to_srt(&[Cue::new("a", 2., 1.)]).unwrap_err().message.contains("from 2 to 1"));
    Ok(())
}

#[test]
fn ctm_has_every_confidence_or_none() -> Result<()> {
    let mut cues = cues();
    assert_eq!(to_ctm(&cues[..1], "a talk", 2)?, "a_talk 2 0.500 0.750 a_<i>\n");
    cues[0].confidence = Some(0.25);
    assert_eq!(to_ctm(&cues[..1], "talk", 1)?, "talk 1 0.500 0.750 a_<i> 0.250\n");
    assert!(to_ctm(&cues, "talk", 1).unwrap_err().message.contains("only some"));
    assert!(to_ctm(&[], "", 1).unwrap_err().message.contains("recording"));
    Ok(())
}

#[test]
fn textgrid_keeps_each_cue_in_its_tier() -> Result<()> {
    let cues = cues();
    let grid = to_textgrid(&[("late", &cues[1..]), ("early", &cues[..1])], 4000.)?;
    let lines = grid.lines().filter_map(|line| line.trim().split_once(" = "));
    let texts: Vec<_> =
        lines.filter(|(key, _)| ["name", "text"].contains(key)).map(|(_, text)| text).collect();
    assert_eq!(texts.join(" "), r#""late" "" """é"" b" "" "early" "" "a <i>" """#);
    assert!(grid.contains("xmax = 4000"));
    Ok(())
}
