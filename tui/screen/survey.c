#include "screen/survey.h"

#include "analysis/stations.h"
#include "history/verdicts.h"

static void list_stops(pl_survey *survey, const pl_series *series)
{
    pl_stations stations = {0};
    pl_series_stations(series, &stations);
    for (size_t i = 0; i < stations.count; i++) {
        const pl_station *station = &stations.at[i];
        PL_PUSH(&survey->stops, (pl_stop){series, station->step, station->next,
                                          pl_station_name(station), .has_row = !station->step});
        survey->pass_count += station->step != NULL;
    }
    PL_PUSH(&survey->stops, (pl_stop){series, .name = "(the rest)", .has_row = true});
    PL_VEC_FREE(&stations);
}

void pl_survey_open(pl_survey *survey, const pl_history *history, const pl_series *only)
{
    *survey = (pl_survey){.history = history};
    pthread_mutex_init(&survey->lock, NULL);
    for (size_t i = 0; i < history->series.count; i++)
        if (!only || only == &history->series.at[i])
            list_stops(survey, &history->series.at[i]);
    survey->rows_left = survey->pass_count;
}

static void compare_all(void *context)
{
    pl_survey *survey = context;
    pthread_mutex_lock(&survey->lock);
    while (survey->rows_left) {
        size_t index = survey->attention;
        while (survey->stops.at[index].has_row)
            index = (index + 1) % survey->stops.count;
        pl_stop *stop = &survey->stops.at[index];
        pthread_mutex_unlock(&survey->lock);
        const pl_log_row row = pl_log_row_of(survey->history, stop->step);
        pthread_mutex_lock(&survey->lock);
        stop->row = row;
        stop->has_row = true;
        survey->rows_left--;
        survey->version++;
    }
    pthread_mutex_unlock(&survey->lock);
}

/* Verdicts come in the order of the stops, so it is the next of its kind after `previous`. */
static pl_stop *stop_for(pl_survey *survey, pl_stop *previous, const pl_pass_verdict *verdict)
{
    pl_stop *end = survey->stops.at + survey->stops.count;
    for (pl_stop *stop = previous ? previous + 1 : survey->stops.at; stop < end; stop++)
        if (stop->series == verdict->series && stop->step == verdict->step &&
            strcmp(stop->name, verdict->name) == 0)
            return stop;
    return NULL;
}

static void record(pl_stop *stop, const pl_pass_verdict *verdict, const pl_findings *findings)
{
    stop->is_judged = true;
    stop->verdict = *verdict;
    pl_findings_release(&stop->findings);
    pl_findings_append(&stop->findings, findings);
    if (findings->faults.count)
        stop->verdict.verdict = PL_FAULT;
}

typedef struct listening {
    pl_survey *survey;
    pl_stop *latest;
} listening;

static bool hear_verdict(void *context, const pl_pass_verdict *verdict, const pl_findings *findings)
{
    listening *listener = context;
    pl_survey *survey = listener->survey;
    pthread_mutex_lock(&survey->lock);
    pl_stop *stop = stop_for(survey, listener->latest, verdict);
    if (stop) {
        record(stop, verdict, findings);
        listener->latest = stop;
        survey->judged += stop->step != NULL;
        survey->version++;
    }
    pthread_mutex_unlock(&survey->lock);
    return true;
}

/* Only the end tells which faults healed, and what the user's expected outputs say. */
static void take_report(pl_survey *survey)
{
    const pl_check_report *report = &survey->report;
    pl_stop *latest = NULL;
    for (size_t i = 0; i < report->passes.count; i++) {
        const pl_pass_verdict *verdict = &report->passes.at[i];
        pl_stop *stop = stop_for(survey, latest, verdict);
        if (!stop)
            continue;
        latest = stop;
        pl_findings findings = pl_verdict_findings(report, verdict);
        record(stop, verdict, stop->step || stop->next ? &findings : &(pl_findings){0});
        pl_findings_release(&findings);
        if (pl_verdict_has_first_fault(report, verdict))
            survey->first_fault = stop;
    }
}

static void check_all(void *context)
{
    pl_survey *survey = context;
    listening listener = {survey};
    pl_check_options options = survey->options;
    options.listener = hear_verdict;
    options.context = &listener;
    pl_check_report report = {0};
    pl_error err;
    const pl_status status = pl_check_history(survey->history, &options, &report, &err);
    pthread_mutex_lock(&survey->lock);
    survey->report = report;
    survey->failure = status == PL_OK ? NULL : pl_intern(err.message);
    survey->is_checked = true;
    survey->version++;
    take_report(survey);
    pthread_mutex_unlock(&survey->lock);
}

void pl_survey_start(pl_survey *survey, pl_check_options options)
{
    survey->options = options;
    pl_job_start(&survey->comparing, compare_all, survey, true);
    pl_job_start(&survey->checking, check_all, survey, true);
}

bool pl_survey_is_busy(pl_survey *survey)
{
    pl_job_collect(&survey->comparing);
    pl_job_collect(&survey->checking);
    return survey->comparing.is_running || survey->checking.is_running;
}

void pl_survey_release(pl_survey *survey)
{
    for (size_t i = 0; i < survey->stops.count; i++)
        pl_findings_release(&survey->stops.at[i].findings);
    PL_VEC_FREE(&survey->stops);
    pl_check_report_release(&survey->report);
    pthread_mutex_destroy(&survey->lock);
}

pl_stop *pl_survey_beside(const pl_survey *survey, pl_stop *stop, int direction)
{
    const size_t index = (size_t)(stop - survey->stops.at + direction);
    pl_stop *other = index < survey->stops.count ? stop + direction : NULL;
    return other && other->series == stop->series && (other->step || other->next) ? other : NULL;
}

pl_stop *pl_survey_stop_of(const pl_survey *survey, const pl_step *step)
{
    for (size_t i = 0; i < survey->stops.count; i++)
        if (survey->stops.at[i].step == step)
            return &survey->stops.at[i];
    return NULL;
}

pl_stop *pl_survey_first_fault(const pl_survey *survey)
{
    const pl_stop *last = &survey->stops.at[survey->stops.count - 1];
    if (survey->is_checked || survey->stops.at[0].series != last->series)
        return survey->first_fault;
    for (pl_stop *stop = survey->stops.at; stop <= last; stop++)
        if (stop->findings.faults.count)
            return stop;
    return NULL;
}

const char *pl_stop_title(const pl_stop *stop)
{
    return stop->step ? pl_step_title(stop->step) : stop->name;
}

const char *pl_stop_verdict(const pl_stop *stop)
{
    if (!stop->is_judged)
        return "";
    if (stop->verdict.verdict == PL_OK && stop->findings.warnings.count)
        return "warning";
    return stop->verdict.verdict == PL_FAULT ? "FAULT" : pl_verdict_name(stop->verdict.verdict);
}
